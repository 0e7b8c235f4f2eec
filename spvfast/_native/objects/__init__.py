"""The objects that Python holds."""
