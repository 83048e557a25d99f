"""The loop machine, which runs Python's loops over numbers and small arrays.

tensorops/_loops compiles a loop to steps on registers. Each step specialises for the types that
reach it, and checks them before it does anything. A step that has no quick way, or whose check
fails, *declines*: it has changed nothing, and Python runs that one operation in a frame of its own.
So the machine raises no error and gives no warning itself.

Start at `instructions`, which is the table of what steps do, and at `interpreter`.
"""
