"""Batches: one recording's jobs, bound to each item's arrays."""
