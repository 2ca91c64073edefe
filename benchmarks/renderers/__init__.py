"""One module for each renderer. Each turns a `Model` into a function from a frame number to a picture."""
