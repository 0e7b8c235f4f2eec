"""Generators of the source that follows from the Khronos grammar."""
