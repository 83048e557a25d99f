"""What `explain` and `strict` say: the passes of a call, and where fusion stopped."""

cimport cython

from tensorops._core.job cimport Job

import linecache
import os
import sys

cdef enum:
    MOST_ENTRIES = 200

# By Stop: the cause, and what to do about it.
cdef tuple TEXTS = (
    ("{} ran in NumPy", "its operands are stored first, and fusing goes on after it"),
    (
        "{} took the array",
        "what is done with that plain array is not fused. Leave conversions out. If a plain array "
        "is indexed or assigned to here, make it an argument, or with np.zeros(shape, like=x)",
    ),
    ("{} read a value", "all that it depends on ran first; np.where can decide for each element"),
    ("an op read a large array that is not an argument", "the op ran at once; make it an argument"),
    (
        "an op wrote to an array that is not an argument",
        "the op ran at once; make it an argument, or make it with np.zeros(shape, like=x)",
    ),
)


cdef str name_of(culprit):
    if culprit is None or isinstance(culprit, str):
        return culprit or ""
    owner = getattr(culprit, "__self__", getattr(culprit, "__objclass__", None))
    if hasattr(owner, "nin"):  # a ufunc's method
        return name_of(owner) + ("" if culprit.__name__ == "__call__" else f".{culprit.__name__}")
    if isinstance(owner, type):
        return f"{owner.__name__}.{culprit.__name__}"
    name, module = getattr(culprit, "__name__", repr(culprit)), getattr(culprit, "__module__", None)
    if module is None:
        module = "numpy" if hasattr(sys.modules["numpy"], name) else "scipy.special"
    return f"{module.replace('numpy', 'np', 1).lstrip('_')}.{name}"


cdef str package_of(frame):
    return frame.f_globals.get("__name__", "").partition(".")[0]


cdef tuple users_line():
    """The file and number of the innermost line that is not ours or NumPy's, and what to quote."""
    frame = sys._getframe()
    while frame.f_back and package_of(frame) in ("tensorops", "numpy"):
        frame = frame.f_back
    path, caller = frame.f_code.co_filename, frame
    text = linecache.getline(path, frame.f_lineno).strip()
    while caller.f_back and (
        "-packages" in caller.f_code.co_filename or package_of(caller) == "tensorops"
    ):
        caller = caller.f_back
    if caller is not frame:
        text = (
            f"inside {package_of(frame)}, called from "
            f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}; to fuse what it "
            "does, write that out in NumPy"
        )
    return os.path.basename(path), frame.f_lineno, text


cdef object refusal_of(Stop stop, object culprit):
    file, number, text = users_line()
    return RuntimeError(
        f"fuse(strict=True): {TEXTS[stop][0].format(name_of(culprit))} at {file}:{number}"
        + (f": {text}" if text else "")
    )


@cython.final
cdef class Journal(Runner):
    """Runs jobs, and lists them."""

    def __cinit__(self):
        self.entries = {}

    cdef int run(self, Job job) except -1:
        entry = job.describe()
        if entry in self.entries or len(self.entries) < MOST_ENTRIES:
            self.entries[entry] = self.entries.get(entry, 0) + 1
        else:
            self.unlisted += 1
        return Runner.run(self, job)

    cdef int note(self, Stop stop, object culprit) except -1:
        entry = (*users_line(), TEXTS[stop][0].format(name_of(culprit)), TEXTS[stop][1])
        self.entries[entry] = self.entries.get(entry, 0) + 1
        return 0

    def __str__(self):
        lines, hints, passes = [], set(), 0
        for entry, count in self.entries.items():
            times = f" ({count} times)" if count > 1 else ""
            if isinstance(entry, str):
                passes += 1
                title, newline, instructions = entry.partition("\n")
                lines.append(f"pass {passes}: {title}{times}{newline}{instructions}")
                continue
            file, number, text, cause, hint = entry
            lines.append(f"stop: {file}:{number}: {cause}{times}")
            lines += [f"  {text}"] if text else []
            lines += [] if hint in hints else [f"  hint: {hint}"]
            hints.add(hint)
        lines += [f"and {self.unlisted} more of other shapes"] if self.unlisted else []
        return "\n".join(lines if passes else [*lines, "no passes"])
