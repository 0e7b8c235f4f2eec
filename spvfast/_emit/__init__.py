"""What `Builder` and `Editor` have in common: the methods that write instructions."""
