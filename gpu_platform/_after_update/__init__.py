"""`verify.afterUpdate`: the checks of what an update changed, run inside that update."""
