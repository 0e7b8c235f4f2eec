"""Read, rewrite and write SPIR-V."""
