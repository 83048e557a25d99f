"""Deferring ops: lazy arrays, the trace of pending work, and recordings."""
