"""The grammar's tables."""
