"""What NumPy's functions come to on tensorops. To add one, give it a row in table.py.

A rule takes NumPy's arguments, and gives NotImplemented for those that it leaves to NumPy. What it
does give has NumPy's values, dtype and memory order: tests/tensor/rule_cases.py lists the calls.
"""
