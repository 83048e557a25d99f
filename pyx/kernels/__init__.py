"""Fused-type loops over typed memoryviews, built for each instruction set."""
