"""What a reviewer reads of an update, and the fingerprint that holds the update to it."""
