"""What NumPy's functions come to on tensorops.

A rule takes NumPy's arguments, and gives NotImplemented for those that it leaves to NumPy.
"""

from tensorops._rules import composed, quantiles, scans, simple

TABLE = simple.TABLE | composed.TABLE | scans.TABLE | quantiles.TABLE
