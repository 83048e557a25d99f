"""Benchmarks, the comparison with other libraries, and the accuracy tool."""
