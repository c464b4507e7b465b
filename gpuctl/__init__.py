"""The command line: what Pulumi has no command for, and the sandbox."""
