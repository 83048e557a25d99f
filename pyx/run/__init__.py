"""Running a job: loading, computing and storing its blocks."""
