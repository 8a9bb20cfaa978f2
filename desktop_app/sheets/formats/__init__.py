"""Each file format, read into the same grid of cells."""
