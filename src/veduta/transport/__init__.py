"""What the path tracer and radiosity share: a scene laid out for scattered rays, and its lights."""
