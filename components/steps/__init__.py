"""Steps that are not resources of any provider, as dynamic resources.

State stores each provider by its import path: never move or rename one.
"""
