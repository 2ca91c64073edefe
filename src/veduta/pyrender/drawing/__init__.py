"""From a pyrender scene to veduta's, and from veduta's frame to pyrender's arrays."""
