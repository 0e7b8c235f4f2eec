"""The chain of passes, and the simple ones."""
