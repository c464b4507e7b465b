"""One Helm release: what it is given, what an update does to it, and what it waits for."""
