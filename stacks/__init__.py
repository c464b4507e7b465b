"""From one stack's config to its components and outputs: read, plan, guard, compose."""
