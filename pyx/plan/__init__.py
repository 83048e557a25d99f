"""Planning a job: its memory, the order of its axes, and its blocks, tasks and chains."""
