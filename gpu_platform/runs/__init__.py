"""What one run knows of its project, its cluster and Pulumi's state, and what it writes in the ledger."""
