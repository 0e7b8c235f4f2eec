# Only other extensions use it, through marks.pxd.
