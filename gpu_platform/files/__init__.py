"""Bytes on disk and from the network: the cache, archives and downloads."""
