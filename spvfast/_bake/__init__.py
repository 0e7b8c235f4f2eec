"""The parts of `spvfast bake`: read the recipe, make and check each variant, and write the header."""
