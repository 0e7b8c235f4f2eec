# Only other extensions use it, through buffer.pxd.
