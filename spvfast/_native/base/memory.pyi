# Only other extensions use it, through memory.pxd.
