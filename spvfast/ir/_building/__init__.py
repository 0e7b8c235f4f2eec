"""`Builder`: a shader written as Python calls."""
