"""The one table through which this folder calls up into Python, which fills it in."""


cdef class Hooks:
    """See ``tensorops._fusing`` for what each entry is."""


hooks = HOOKS = Hooks()
