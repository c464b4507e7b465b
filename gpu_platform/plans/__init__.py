"""From settings to what should be in the cluster. No chart, cluster or secret is needed for that."""
