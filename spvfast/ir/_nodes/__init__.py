"""The data of the IR: types, expressions, statements and modules."""
