"""Shops' files as rows of cells, with a module for each format. What the cells mean is left to `importing`."""
