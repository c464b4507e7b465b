"""Clearing what a failed or killed run left behind."""
