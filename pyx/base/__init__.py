"""Dtypes as C data, sizes, locks, and all that depends on the CPU, compiler or system."""
