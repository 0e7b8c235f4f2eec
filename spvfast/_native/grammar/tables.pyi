# Only other extensions use it, through tables.pxd.
