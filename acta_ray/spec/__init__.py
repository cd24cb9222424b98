"""What to tune: kernel descriptions, expressions, search spaces and plans."""
