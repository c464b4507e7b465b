"""A stack's past updates, and going back to one."""
