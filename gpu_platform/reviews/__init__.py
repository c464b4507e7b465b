"""Gathering what the guards need and asking them, with a cluster or without one."""
