"""Reading and rewriting words."""
