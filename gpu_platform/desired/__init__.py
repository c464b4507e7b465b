"""The desired state as plain data, which planners make and everything above them reads."""
