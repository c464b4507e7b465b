"""Measurements. They use the tests' way of driving a copy of the project."""
