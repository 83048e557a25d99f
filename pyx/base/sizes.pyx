"""See sizes.pxd. This has the one that only Python needs."""

# Times a large array. pandas's and xarray's work on labels takes as long as an op on so many
# elements, and so does setting up a range as a formula.
HUGE_FACTOR = 8
