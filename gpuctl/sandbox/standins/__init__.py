"""Small stand-ins for the vendors' charts, so that the sandbox needs no key and no network.

They have the real names, CRD kinds and the traits that make the real ones hard. They are not the real ones.
"""
