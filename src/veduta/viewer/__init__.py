"""The viewer: veduta's own frames, in a browser or a notebook."""
