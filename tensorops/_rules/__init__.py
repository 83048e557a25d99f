"""What NumPy's functions come to on tensorops.

A rule takes NumPy's arguments, and gives NotImplemented for those that it leaves to NumPy. What it
does give has NumPy's values, dtype and memory order: tests/tensor/rule_cases.py lists the calls.
"""

from tensorops._rules import composed, products, quantiles, scans, simple

TABLE = simple.TABLE | composed.TABLE | products.TABLE | scans.TABLE | quantiles.TABLE
