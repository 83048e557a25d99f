"""Small ops, which run at once with no graph."""
