"""What `explain`, `strict` and `profile` are told of a fused call."""

from tensorops._core.plan.job cimport Job


cdef class Watcher(Runner):
    """Each event lasts until the next. This class ignores them all."""

    defers_all = False  # small arrays are treated as large ones
    is_strict = False  # no code goes back to its plain form
    lists_jobs = False
    discards_results = False  # so that small arrays may have the bits of large ones too

    cdef int run(self, Job job) except -1:
        self.job(job.describe())
        return Runner.run(self, job)

    def defer(self):
        """An op is put off."""

    def compute(self):
        """The engine starts on ops that were put off."""

    def computed(self):
        """It has run an op at once."""

    def job(self, description):
        """It makes a pass."""

    def made(self, array):
        """A pending value has become this array."""

    def refuse(self):
        """The engine has found fault with some arguments, so NumPy is about to have its say."""

    def defer_to_numpy(self):
        """The engine has the op, but only NumPy can give NumPy's bits or its errors."""

    def stop(self, cause, culprit, values):
        """Something other than the engine is about to run, on these values."""

    def hindered(self, program, step):
        """Python most often had to run this step, of those that the loop machine has just met."""

    def resume(self):
        """The rewritten code goes on."""

    def finish(self):
        """The fused call is over."""
