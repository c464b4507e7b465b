"""`gpuctl doctor`: whether this machine and this login can update a stack."""
