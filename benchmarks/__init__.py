"""veduta measured beside its peers. Run `python run.py bench --help`; docs/benchmarks.md has the method."""
