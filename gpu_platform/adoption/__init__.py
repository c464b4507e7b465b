"""From an install that Helm or Helmfile made to the config that describes it."""
