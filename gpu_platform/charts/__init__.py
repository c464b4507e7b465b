"""Helm charts: fetching, reading and rendering them."""
