"""The tables of the workshop suite. A row maps "veduta" and each peer to a call that takes a `Stock`."""
