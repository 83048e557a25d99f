"""Compile a loop or a function for the loop machine, which is in pyx/machine.

`expressions` and `statements` flatten a syntax tree into a `Program` of steps, each of which does
one operation on registers. `fallbacks` gives the Python that a step stands for, which runs whenever
the machine declines it. `fragments` compiles the syntax that has no steps at all.
"""
