"""pyrender's API, drawn by veduta."""
