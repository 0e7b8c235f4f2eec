"""What `Builder`, `Editor` and `Encoder` write through."""
