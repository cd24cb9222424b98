"""The one place that wires the other packages together into a sweep."""
