"""The types of expressions, and the values of constant ones."""
