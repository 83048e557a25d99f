"""Random programs, written out as source, and a check that fusing one changes nothing.

A body that drew its steps as it ran would end fusion at every draw. So it runs once on Variables,
which write each step down, and what is fused is that straight-line function.
"""

import contextlib
import functools
import itertools
import linecache
import os
import random
import sys

import numpy as np
import pytest
from fusion_oracle import assert_alike, counting, deferring
from oracle import random_values

import tensorops as to
from tensorops._core import Watcher, call_watched

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40]
NUMBERS = itertools.count()


def chunks(usual, every):
    """Parametrize a test by chunks of seeds, of which `.ci/run` asks for every one."""
    return pytest.mark.parametrize("chunk", range(every if os.environ.get("ALL_SEEDS") else usual))


class HalfWay(Exception):
    """What a body raises on purpose."""


@functools.lru_cache(maxsize=8)  # each run of a program makes its arguments again
def seeded_values(seed, dtype, shape, special):
    rng = np.random.default_rng(seed)
    values = random_values(rng, dtype, shape)
    if special and values.dtype.kind == "f":
        odd = rng.random(shape) < special
        values[odd] = rng.choice(SPECIAL, odd.sum())
    return values


class Draw(random.Random):
    """Seeded choices and arrays."""

    def array(self, dtype, shape, order="C", special=0.0):
        """Order "any" permutes the axes in memory. That share of floats is NaN, zero and so on."""
        shape = shape if np.isscalar(shape) else tuple(shape)
        values = seeded_values(self.getrandbits(32), dtype, shape, special)
        if order != "any":
            return values.copy(order)
        axes = self.sample(range(values.ndim), values.ndim)
        return values.transpose(axes).copy().transpose(np.argsort(axes))


@contextlib.contextmanager
def noting(*case):
    """Say which case failed."""
    try:
        yield
    except Exception as error:
        error.add_note(" ".join(map(str, case)))
        raise


def function_of(source, **names):
    """The function `f` that the source defines. As in a notebook, linecache has its text."""
    path = f"<program {next(NUMBERS)}>"
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    names = {"np": np, "to": to, "HalfWay": HalfWay, "__name__": "program"} | names
    exec(compile(source, path, "exec"), names)
    return names["f"]


class Script:
    """Runs statements, and keeps their text."""

    def __init__(self):
        self.names, self.constants, self.lines = {"np": np, "to": to}, {}, []

    def spell(self, value):
        if isinstance(value, Variable):
            return value.name
        if type(value) is slice:
            return f"slice{self.spell((value.start, value.stop, value.step))}"
        if type(value) in (tuple, list):
            items = "".join(f"{self.spell(item)}, " for item in value)
            return f"({items})" if type(value) is tuple else f"[{items}]"
        if type(value) in (bool, int, float, str, type(None)):
            return repr(value)
        name = f"c{len(self.constants)}"
        self.names[name] = self.constants[name] = value
        return name

    def run(self, template, *values):
        """`{new}` in the template is the name of the result. A statement that fails stays too."""
        new = Variable(self, f"v{len(self.lines)}")
        line = template.format(*map(self.spell, values), new=new.name)
        try:
            exec(line, self.names)
        except Exception as error:
            kind = next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")
            self.lines.append(f"try: {line}\n except {kind.__name__}: pass")
            raise
        self.lines.append(line)
        return None if self.names.get(new.name) is None else new

    def call(self, function, /, *args, **kwargs):
        places = ", ".join(["{}"] * len(args) + [f"{name}={{}}" for name in kwargs])
        return self.run(f"{{new}} = {function}({places})", *args, *kwargs.values())


class Variable:
    """A local of a Script, which acts as its array does."""

    def __init__(self, script, name):
        self.script, self.name = script, name

    def __getattr__(self, name):
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.script.names[self.name], name)
        if name == "T":
            return self.script.run("{new} = {}.T", self)
        return functools.partial(self.script.call, f"{self.name}.{name}")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return self.script.call(f"np.{ufunc.__name__}", *inputs, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        return self.script.call(f"np.{function.__name__}", *args, **kwargs)

    def __len__(self):
        return len(self.script.names[self.name])

    def __bool__(self):
        return self.script.names[self.script.call("bool", self).name]

    def __float__(self):
        return self.script.names[self.script.call("float", self).name]

    def __int__(self):
        return self.script.names[self.script.call("int", self).name]


def _spelt(template):
    return lambda self, *others: self.script.run(template, self, *others)


_ARITHMETIC = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "and": "&", "or": "|", "xor": "^",
}  # fmt: skip
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_TEMPLATES = {
    "neg": "{new} = -{}", "pos": "{new} = +{}", "invert": "{new} = ~{}", "abs": "{new} = abs({})",
    "getitem": "{new} = {}[{}]", "setitem": "{}[{}] = {}",
    **{name: f"{{new}} = {{}} {sign} {{}}" for name, sign in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"r{name}": f"{{new}} = ({{1}}) {sign} {{0}}" for name, sign in _ARITHMETIC.items()},
    **{f"i{name}": f"{{new}} = {{}}; {{new}} {sign}= {{}}" for name, sign in _ARITHMETIC.items()},
}  # fmt: skip
for _name, _template in _TEMPLATES.items():
    setattr(Variable, f"__{_name}__", _spelt(_template))


class _Ours:
    """tensorops's functions, on Variables. They stand in where NumPy's bits may differ from ours.

    That is for sums, transcendental functions, the order of zeros, and casts out of range.
    """

    def __getattr__(self, name):
        def call(*args, **kwargs):
            script = next(value.script for value in args if isinstance(value, Variable))
            return script.call(f"to.{name}", *args, **kwargs)

        return call


ours = _Ours()


class _AsNumPy:
    """The same calls in NumPy, for the programs' exact runs."""

    def __getattr__(self, name):
        if name in ("mul_no_nan", "logsumexp"):
            return getattr(to, name)
        if name in ("sum", "mean", "prod", "min", "max", "argmin", "argmax", "count_nonzero"):
            return lambda x, axis=None, keepdims=False: getattr(np, name)(
                x, axis, keepdims=keepdims
            )
        return np.astype if name == "astype" else getattr(np, name)


class Interrupt(BaseException):
    """As from a signal handler."""


class Interrupter(Watcher):
    """Raises at one of the places where a handler could run: an event, or a call of Python code."""

    def __init__(self, wait):
        self.wait = wait

    def tick(self, *_):
        self.wait -= 1
        if self.wait == 0:
            raise Interrupt

    defer = compute = resume = tick

    def profile(self, frame, event, _):
        # Closing a generator is such an event too, but Python runs no handler there.
        code = frame.f_code
        if event == "call" and code.co_filename != __file__ and code.co_name != "<genexpr>":
            self.tick()


def assert_an_interrupt_loses_nothing(function, source, run, draw):
    """The state is the plain program's before the statement in hand, or after it."""
    head, *lines, _ = source.replace("\n except", "\r except").split("\n")[:-1]
    names = draw.sample([f"v{i}" for i in range(len(lines))], len(lines) // 3)
    steps = [f" {line}\n  done = {i + 1}".replace("\r", "\n ") for i, line in enumerate(lines)]
    kept = ", ".join(f"{name} if done > {name[1:]} else 0" for name in names)

    def program(count, last):
        return function_of(
            "\n".join([head, f" {' = '.join([*names, 'done'])} = 0", " try:", "  start()"])
            + "".join(f"\n{step}" for step in steps[:count])
            + f"\n  {last}\n except Interrupt: pass\n return [done, {kept}]\n",
            **function.__globals__ | {"Interrupt": Interrupt, "start": start, "stop": stop},
        )

    def start():
        interrupter.wait = wait
        sys.setprofile(profile if wait > 0 else None)

    def stop():
        sys.setprofile(None)
        interrupter.wait = 0

    interrupter, wait = Interrupter(0), draw.randint(1, 3 * len(lines) + 1)
    profile = interrupter.profile  # Python 3.11 may call it once more after it has let go of it
    interrupted = program(len(steps), "stop()")
    try:
        with deferring():
            actual = run(lambda *arguments: call_watched(interrupter, interrupted, arguments, {}))
    finally:
        stop()
    done, wait = actual[0][0], 0
    try:
        assert_alike(actual, run(program(done, "pass")))
    except AssertionError:
        assert_alike(actual, run(program(done + 1, f"done = {done}")))


def written(body, arguments):
    """The function that takes the body's steps on these arguments, and its source."""
    script = Script()
    parameters = {f"x{i}": value for i, value in enumerate(arguments)}
    script.names |= parameters
    try:
        with np.errstate(all="ignore"):
            results = body(*(Variable(script, name) for name in parameters))
        last = f"return {script.spell(results)}"
    except HalfWay:
        last = "raise HalfWay"
    source = "\n ".join([f"def f({', '.join(parameters)}):", *script.lines, last]) + "\n"
    return function_of(source, **script.constants), source


def owner_of(array):
    return array if array.base is None else array.base


def assert_fusing_changes_nothing(make_arguments, body, seeds):
    """Compare results and arguments with the plain function's, and return the results.

    `make_arguments(draw)` gives arrays, and `body(draw, *arguments)` a list of them.
    """

    def run(function, seed, shift=0):
        arguments = make_arguments(Draw(seed))
        for array in (
            {id(each): each for each in map(owner_of, arguments)}.values() if shift else ()
        ):
            array[...] = np.roll(array, shift)
        with np.errstate(all="ignore"), to.threads(1 + (seed + shift) % 3):
            try:
                results = function(*arguments)
            except HalfWay:
                results = []
            except Exception as error:
                if not shift:  # with which masks select other counts
                    raise
                results = [type(error)]
        return results, list(map(owner_of, arguments))

    results, ops, runs = [], 0, 0
    for seed in seeds:
        function, source = written(functools.partial(body, Draw(-seed)), make_arguments(Draw(seed)))
        with noting(f"with seed {seed}:\n{source}"):
            wanted = run(function, seed)
            assert_alike(run(to.fuse(function), seed), wanted)
            with deferring(), counting() as counts:
                assert_alike(run(to.fuse(function), seed), wanted)
                # By now its passes are kept, and must take other values, addresses and threads.
                run(to.fuse(function), seed)
                assert_alike(run(to.fuse(function), seed, 1), run(function, seed, 1))
            in_numpy = function_of(source, **function.__globals__ | {"to": _AsNumPy()})
            with deferring() if seed % 2 else contextlib.nullcontext():
                assert_alike(run(to.fuse(in_numpy, exact=True), seed, 2), run(in_numpy, seed, 2))
            again = functools.partial(run, seed=seed)
            assert_an_interrupt_loses_nothing(function, source, again, Draw(seed))
        results, ops, runs = results + wanted[0], ops + counts.ops, runs + counts.runs
    assert ops > runs > 0, "no ops shared a run of the engine"
    return results
