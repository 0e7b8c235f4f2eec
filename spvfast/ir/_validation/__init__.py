"""The rules of the IR, and what checking them learns about a module."""
