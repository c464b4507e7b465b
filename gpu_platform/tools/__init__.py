"""The external programs we run: finding, installing and calling them."""
