"""What makes and checks a release. None of it is installed."""
