"""The program of this checkout, and of each project that has a copy of it."""
