"""Everything derived from a journal."""
