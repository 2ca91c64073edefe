"""The inputs and the tables of the `everyday` suite. Importing the tables imports the peers."""
