# Only other extensions use it, through rewrite.pxd.
