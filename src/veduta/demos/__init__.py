"""Short interactive programs."""
