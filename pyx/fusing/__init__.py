"""The helpers that rewritten code calls, and the way into a fused call."""
