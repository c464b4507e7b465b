"""Day two: looking at a deployed platform, mending it, and saving it."""
