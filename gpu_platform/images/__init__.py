"""Container images: finding them in charts, pointing them at a mirror, and asking the mirror for them."""
