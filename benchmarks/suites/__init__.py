"""One module for each subject. A suite is a function from `Options` to `Verdict`s, listed in __main__."""
