"""Compile a function again, with its operators, calls and subscripts going through helpers.

`sources` or `decompiler` finds its syntax tree. `scopes` and `liveness` say which locals may hold
pending values, and for how long. `expressions` and `statements` rewrite the tree, and `compiler`
makes code of that.
"""
