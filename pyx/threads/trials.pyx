"""Whether short calls gain from threads, which is found by trying them the other way now and then.

It depends on how far apart the cores are, and on where the next step wants the data. So what
counts is the work that the whole program gets through in a spell. Times are in nanoseconds.
"""

cimport cython

cdef enum:
    SPELL = 2_000_000
    PAUSE = 1_000_000  # which spoils a spell
    LONG_PAUSE = 10_000_000  # after which the program may be at other work
    FEWEST_SPELLS = 16  # between trials
    MOST_SPELLS = 64

cdef double HANDICAP = 1.05  # for threads, whose trial has to wake them


@cython.final
cdef class Trials:
    """Its fields are only hints, so threads may race for them."""

    cpdef bint should_share(self, double time, double cost) noexcept:
        """Count a call that starts now, and say whether a short one may have threads."""
        cdef double gap = time - self.last_call, rate
        if gap > LONG_PAUSE:
            self.shares, self.spells_left, self.interval = True, FEWEST_SPELLS, FEWEST_SPELLS
        if gap > PAUSE:
            self.spell_began, self.work = time, 0
        elif time - self.spell_began > SPELL:
            rate = self.work / (time - self.spell_began) * (HANDICAP if self.shares else 1)
            self.spell_began, self.work = time, 0
            self.spells_left -= 1
            if self.spells_left == 0:
                self.shares, self.usual_rate = not self.shares, rate
            elif self.spells_left < 0 and rate > self.usual_rate:
                self.spells_left = self.interval = FEWEST_SPELLS
            elif self.spells_left < 0:
                self.shares = not self.shares
                self.spells_left = self.interval = min(2 * self.interval, MOST_SPELLS)
        self.last_call = time
        self.work += cost
        return self.shares
