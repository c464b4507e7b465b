"""Findings, and the errors that carry them to the user."""
