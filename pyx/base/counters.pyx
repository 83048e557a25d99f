"""How often each fast path has been taken, so that tests can show it. Threads may lose a count."""

NAMES = """
    quick_op streamed_job cached_job bound_item formula machine_run handover block_of_rounds
""".split()


def counts():
    """By the path's name."""
    return {name: TAKEN[<int>path] for path, name in enumerate(NAMES)}
