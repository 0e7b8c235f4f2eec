"""The word buffer has no Python interface; see buffer.pxd."""
