"""A fused function does what the plain one does, in the ways that are easy to get wrong."""

import array
import asyncio
import concurrent.futures
import contextlib
import functools
import gc
import inspect
import json
import os
import pickle
import sys
import tempfile
import threading
import types
import warnings
import weakref

import cloudpickle
import numpy as np
import pytest
import scipy.optimize
import scipy.spatial.distance
from fusion_oracle import assert_alike, check, counting
from oracle import run_python

import tensorops as to


@pytest.fixture(params=[4, 300], ids=["small", "large"])
def x(request, rng):
    return np.round(rng.uniform(1, 9, (request.param,) * 2) * 8) / 8


@pytest.fixture
def same(x, laziness):
    """`check`, which wants fusion unless the arrays are small enough to run at once."""
    return functools.partial(check, fuses=len(x) > 100 or laziness == "always lazy")


STATE = types.SimpleNamespace()
SCALE = 2
HAS_COPY_KEYWORD = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def through_a_global(u):
    STATE.u = u
    u += 1
    STATE.u[0] = 0
    return u * 2


class Model:
    def __init__(self, w):
        self.w, self.__private = w * 1, 3

    def step(self, w, step):
        w -= step * 2
        return (self.w @ np.ones(len(w))) * self.__private

    def forward(self, x):
        self.hidden = x * 2
        return self.hidden + 1


class Child(Model):
    def forward(self, x):
        return super().forward(x * 3) + __class__.__name__.count("i")


def through_an_attribute(x):
    model = Model(x)
    return model.step(model.w, x), model.forward(x), Child(x).forward(x), model


def shuffling(x):
    y = x * 2
    np.random.default_rng(0).shuffle(x)
    return y


def asking_types(x):
    y = x * 2
    total = y.sum()
    return (
        isinstance(y, np.ndarray), np.isscalar(y[0, 0]), isinstance(total, float), type(y),
        type(total), hasattr(y, "mul_"), len(y), y.shape, y.dtype, y.base is None, np.ndim(total),
        np.asarray(y) is y, (y + 1) is y, y.flags.c_contiguous, y[1:].base is y,
    )  # fmt: skip


def handing_on(x):
    y = x * 2
    return {y[0, 0]: 1}, json.dumps((x + 1).max()), scipy.spatial.distance.cdist(y[:3], (x + 1)[:2])


def popping(x):
    items = [x, x * 2]
    other = items
    return items.pop() + 1, len(other), other is items


def casting(x):
    out = np.zeros(x.shape, "i1")
    out[...] = x * 50
    return (x * 100).astype("uint8"), (x * -100).astype("u4"), (x * -3).astype("u8"), out


def comparing_large_integers(x):
    return x.astype("i8") * 0 + (2**53 + 1) == 2.0**53, (x - np.inf) ** 0.5, (x > 3) ** 2


def refilled(x):
    buffer = np.empty_like(x)
    for i in range(4):
        buffer[...] = i
        yield buffer


def over_a_generator(x):
    total = x * 1
    for frame in refilled(x):
        total = total + frame * 2
    return total, sum(each * 1 for each in refilled(x)), [each + 1 for each in refilled(x)]


def unpacking_a_generator(x):
    def clearing():
        x[...] = 0
        yield from (1, 2)

    y = x * 2
    a, b = clearing()
    x += 3
    return y, a, b, (lambda *args, k: k)(*clearing(), k=x * 2)


class Frame:
    def __init__(self, array):
        self.array = array

    def __del__(self):
        self.array[...] = 0


def doubled(frame):
    return frame.array * 2


def finalisers(x):
    frame = Frame(x + 1)
    first = frame.array * 2
    frame = None
    frame = Frame(x + 2)
    second = frame.array * 2
    del frame
    third = doubled(Frame(x + 3)) + 1
    total = x * 0
    for frame in [Frame(x + 4), Frame(x + 5)]:
        total = total + frame.array
    return first, second, third, total


def leaving_a_generator(x):
    def frames():
        try:
            yield x
        finally:
            x[...] = 0

    for frame in frames():
        y = frame * 2
        break
    return y


class Meddler:
    """Each of its special methods changes the array."""

    def __init__(self, array):
        self.array = array

    def meddle(self, *args):
        self.array += 1
        return True

    __add__ = __radd__ = __bool__ = __getitem__ = __setitem__ = __contains__ = __eq__ = meddle
    __enter__ = __neg__ = __iadd__ = __call__ = __lt__ = __delitem__ = meddle
    value = property(meddle, meddle)

    def __exit__(self, *args):
        self.meddle()

    def __hash__(self):
        return self.meddle()

    def __index__(self):
        return self.meddle() - 1

    def __format__(self, spec):
        return str(self.meddle())

    def __iter__(self):
        return iter([self.meddle()])


MEDDLING = [
    "m + 1", "1 + m", "-m", "m[0]", "m[0] = 1", "del m[0]", "m.value", "m.value = 1", "m()",
    "not m",
    "m and 1", "1 if m else 2", "0 in m", "m == 1", "m in [1]", "m in {1}", "{m}", "{m: 1}",
    "f'{m}'",
    "x[m]", "x[m:]", "[1][m]", "[*m]", "(a,) = m", "m += 1", "m[0] += 1", "m < 1 < 2", "range(m)",
    "np.roll(x, m)", "'{}'.format(m)", "{}.get(m)", "assert m", "[1 for _ in m]",
    "[1 for _ in (1,) if m]",
    "with m: z = x * 3", "for _ in m: pass", "while not m: pass", "for (a,) in [m]: pass",
    "sum(1 for _ in m)", "max(m, 1)", "hasattr(m, 'value')", "getattr(m, 'value')",
]  # fmt: skip


@pytest.mark.parametrize("statement", MEDDLING)
def test_code_that_hides_in_the_syntax(statement, x, same, module_of):
    module = module_of(f"""
        import numpy as np
        def f(x, make):
            m, z = make(x), 0
            x *= 2
            y = x + 1
            {statement}
            return y, z, x - 1
    """)
    same(module.f, x, Meddler, raises=None)


def resizing(x):
    y = x.ravel() * 2
    y.resize(y.size + 3)
    z = x * 2
    view = z[1:]
    z.shape = (-1,)
    return y, z, view


def numpys_ways_to_write(x):
    results = []
    for write in (
        lambda: np.add(x, 1, x), lambda: np.add.at(x, 0, 1), lambda: x.sort(),
        lambda: x.fill(x[0, 0] + 1),
        lambda: np.copyto(x, 3), lambda: np.nan_to_num(x, copy=False),
        lambda: np.putmask(x, x > 1, 5),
        lambda: np.fill_diagonal(x, 7), lambda: np.cumsum(x, 0, None, x),
        lambda: np.clip(x, 0, 9, x),
        lambda: np.dot(x * 1, np.eye(len(x)) * 2, x), lambda: x.flat.__setitem__(0, 11),
    ):  # fmt: skip
        y = x * 2
        write()
        results.append(y + 1)
    return results


def carrying(x):
    def pair(*args, **kwargs):
        return args[0] * kwargs["k"], args[1] + 1

    a, b = pair(*(x * 1, x * 2), **{"k": 3})
    c, (d, e) = a + b, [v - 1 for v in (a, b)]
    f, g = (v * 2 for v in (c, d))
    first, *rest = e + 1, f + 1, g + 1
    named = {k: v * 2 for k, v in (("a", a), ("b", b))}
    return (
        np.stack([first, *rest], -1),
        np.array([a.T, b.T], "f4"),
        rest,
        named,
        sum(w * a for w in (1, 2, 3)),
    )


def closures_and_globals(x):
    global SCALE
    total = x * 1

    def add(y):
        nonlocal total
        total = total + y * SCALE

    for SCALE in (3, 2):  # noqa: B007
        add(x + 1)
    late = [lambda: total + i for i in range(2)]  # noqa: B023
    return total, late[0](), (y := x * 3) + y


def handling_errors(x):
    y = x * 2
    try:
        x += 1
        y = y + x[:2, :3]
    except ValueError as error:
        message = str(error)
    finally:
        x *= 2
    with contextlib.suppress(IndexError):
        x += y
        y = x[10**6]
    match y.shape:
        case (rows, _) if y.max() > 0:
            y = y + rows
    return y, message


def cold_loops(x):
    y, total = x * 2, 0.0
    for i in range(3000):
        total += y[0, i % len(y)]
        if i == 2500:
            y = y + 1
    else:
        y = y * 2
    while (i := i - 1) > 0:
        y[1, 1] += 1
    return y, total, [y[0, 0] + i for i in range(3000)], {i: i * i for i in range(3000)}


def naming_a_local(x):
    y = x * 2  # noqa: F841
    return reads_the_callers_frame("y + 1")


def reads_the_callers_frame(formula):
    names = sys._getframe(1).f_locals
    return type(names["y"]), eval(formula, {}, dict(names))


def reshaping_without_a_copy(x):
    y = x + x[0]
    return (y.reshape(-1, copy=False) if HAS_COPY_KEYWORD else y.reshape(-1)) * 2


BODIES = [
    through_a_global, through_an_attribute, shuffling, asking_types, handing_on, popping, casting,
    comparing_large_integers, over_a_generator, unpacking_a_generator, finalisers,
    leaving_a_generator, resizing, numpys_ways_to_write, carrying, closures_and_globals,
    handling_errors, cold_loops, naming_a_local, reshaping_without_a_copy,
]  # fmt: skip


@pytest.mark.parametrize("body", BODIES, ids=lambda body: body.__name__)
def test_body(body, x, same):
    same(body, x)


def raising_after_a_write(x):
    x += 1
    return (
        (x * 2)
        .reshape(7, -1)
    )  # fmt: skip


def raising_in_a_callee(x):
    return [doubled(types.SimpleNamespace(array=None)) for _ in (x * 2, 1)]


def dividing_by_zero(x):
    y = x * 0
    with np.errstate(divide="raise"):
        return 1 / y


def unbound(x):
    if (x * 2).max() < 0:
        y = 1
    return y


def miscounting(x):
    return doubled(x * 2, 1)


FAILING = [
    raising_after_a_write, raising_in_a_callee, dividing_by_zero, unbound, miscounting,
    lambda x: (x * 2) + x[:2, :3], lambda x: (x * 2).astype("u1") + 300, lambda x: (x * 2).missing,
    lambda x: (x * 2)[x > 3, 0], lambda x: -(x > 2), lambda x: bool(x * 2),
    lambda x: np.exp(x * 2, 1, 2), lambda x: to.neg(1.0, out=(x * 2).sum()),
    lambda x: np.negative(x.max(), out=(x * 2).sum()),
]  # fmt: skip


@pytest.mark.parametrize("body", FAILING)
def test_the_same_error_at_the_same_lines(body, x, same):
    same(body, x, raises=True)


def test_a_lock_and_a_flag_cover_the_work(x):
    class Lock:
        def __enter__(self):
            pass

        def __exit__(self, *args):
            seen.append(x[0, 0])

        def __setattr__(self, name, value):
            seen.append(x[0, 0])

    def body(lock):
        with lock:
            x[...] = 1
            y = x * 2
        x[...] = 5
        lock.ready = True
        return y

    seen = []
    assert (to.fuse(body)(Lock()) == 2).all() and seen == [1, 5]


def test_another_thread_that_waits_for_a_flag_finds_the_data(x):
    flag, seen = np.zeros(1, int), []

    def wait():
        while not flag[0]:
            pass
        seen.append(x.min())
        flag[0] = 2

    def body(x, flag):
        x += 100
        flag[0] = 1
        while flag[0] != 2:
            pass

    thread = threading.Thread(target=wait)
    thread.start()
    to.fuse(body)(x, flag)
    thread.join()
    assert seen[0] > 100


def test_two_maps_of_one_file(x, tmp_path):
    def body(a, b):
        y = a * 2
        b[:] = 0
        a += 3
        z = b + 1
        b[:] = np.arange(b.size).reshape(b.shape)
        b[1:] = a[:-1] * 2
        return y, z, np.array(a)

    def run(function):
        np.save(tmp_path / "x.npy", x)
        return function(*(np.load(tmp_path / "x.npy", "r+") for _ in "ab"))

    assert_alike(run(to.fuse(body)), run(body))


def test_a_local_that_is_not_named_again_lives_on(x):
    def body(x):
        folder = tempfile.TemporaryDirectory()
        path, y = folder.name, x * 2
        return os.path.isdir(path), y + 1, path

    with warnings.catch_warnings(action="ignore"):
        exists, _, path = to.fuse(body)(x)
    assert exists and not os.path.isdir(path)


def test_nothing_outlives_the_call(x):
    def body(x):
        y = x * 2
        return weakref.ref(y), (y + 1).sum()

    gc.disable()
    try:
        kept, count = to.fuse(body)(x)[0], sys.getrefcount(x)
        to.fuse(body)(x)
        assert kept() is None and sys.getrefcount(x) == count
    finally:
        gc.enable()


def test_other_types_do_their_own_arithmetic(x):
    def body(x, masked, matrix, numbers):
        y = x * 2
        return y + 1, (masked * y).mask, (y * masked).sum(), np.asarray(matrix * y), numbers * 2

    with warnings.catch_warnings(action="ignore"):
        check(body, x, np.ma.masked_less(x, 3), np.matrix(x), array.array("d", [1]), fuses=False)


def test_arrays_in_a_file(x, tmp_path):
    h5py = pytest.importorskip("h5py")

    def body(d, x, out):
        out[...] = d
        d[...] = np.clip(d, 2, 3) * 2
        with pytest.raises(TypeError):
            np.clip(d, 0, 1, d)
        return d.astype("i1")[...], d[(x * 2)[0].argmax()], out * 2, d[...]

    def run(function):
        with h5py.File(tmp_path / "x.h5", "w") as file:
            return function(file.create_dataset("x", data=x), x, np.empty_like(x))

    assert_alike(run(to.fuse(body)), run(body))


@pytest.mark.slow
def test_pytorch_takes_a_computed_array(x, same):
    torch = pytest.importorskip("torch")
    same(lambda x: torch.from_numpy(x * 2 + 1).add_(1).numpy() * 2, x)


def test_explain_changes_no_self_and_keeps_aliases(x):
    class Counter:
        def __init__(self):
            self.total, self.calls = x.copy(), 0

        @to.fuse
        def step(self, a, b):
            self.total += a
            self.calls += 1
            a += 1
            seen.append((np.shares_memory(a, b), b[0, 0]))

    model, seen, before = Counter(), [], x.copy()
    model.step.explain(x, x[1:])
    assert seen == [(True, before[1, 0] + 1)]
    assert_alike([model.total, model.calls, x], [before, 0, before])


def test_cloudpickle_sends_a_registered_module_by_value(module_of, monkeypatch):
    module = module_of("import tensorops as to\n@to.fuse\ndef f(x):\n    return x * 2 + 1")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, module.__name__, module)
        assert pickle.loads(cloudpickle.dumps(module.f)) is module.f
        cloudpickle.register_pickle_by_value(module)
        try:
            data = cloudpickle.dumps(module.f)
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    assert pickle.loads(data)(np.ones(2)).tolist() == [3, 3]


def test_numexpr_finds_a_local(x, same):
    numexpr = pytest.importorskip("numexpr")

    def body(x):
        y = x * 2  # noqa: F841
        return numexpr.evaluate("y + 1")

    same(body, x)


def test_generators_and_coroutines_fuse_between_their_pauses(x):
    def generator(x):
        y = x * 2
        sent = yield y + 1
        x += sent
        yield from [x * y]
        return y - 1

    async def coroutine(x):
        y = x * 2
        await asyncio.sleep(0)
        async for each in frames(y + 1):
            y = y + each
        return y

    async def frames(x):
        yield x * 2

    def drive(function):
        mine = x.copy()
        items = function(mine)
        first = next(items)
        mine[...] = 1
        second = items.send(2)
        with pytest.raises(StopIteration) as end:
            next(items)
        return first, second, end.value.value, mine

    with counting() as counts:
        assert_alike(drive(to.fuse(generator)), drive(generator))
        assert_alike(asyncio.run(to.fuse(coroutine)(x)), asyncio.run(coroutine(x)))
    assert counts.ops >= 8 or len(x) < 100
    assert inspect.isgeneratorfunction(to.fuse(generator))
    assert inspect.iscoroutinefunction(to.fuse(coroutine))


def test_a_bound_method_keeps_its_self(x):
    class Holder:
        f = to.fuse(Model(x).forward)

    assert_alike(Holder().f(x), x * 2 + 1)


class Decorated:
    @to.fuse
    def method(self, x):
        """Its docstring."""
        return x * 2 + 1

    @to.fuse
    @staticmethod
    def static(x):
        return x * 2 + 1

    @classmethod
    @to.fuse
    def of_class(cls, x):
        return x * 2 + 1

    def __call__(self, x):
        return x * 2 + 1


def test_any_callable(x, laziness):
    one = Decorated()
    partial = functools.partial(lambda k, x: x * k + 1, 2)
    for function in (one.method, one.static, Decorated.of_class, to.fuse(one), to.fuse(partial)):
        with counting() as counts:
            assert_alike(function(x), x * 2 + 1)
        assert counts.ops == 2 or (len(x) < 100 and laziness == "default")
    assert_alike(to.fuse(np.add)(x, 1), x + 1)
    assert one.method == one.method != Decorated().method and one.method.__doc__ == "Its docstring."
    assert list(inspect.signature(one.method).parameters) == ["x"]
    assert_alike(pickle.loads(pickle.dumps(one.method))(x), x * 2 + 1)
    assert pickle.loads(pickle.dumps(Decorated.method)) is Decorated.method


def test_callbacks_of_threads_and_solvers_are_fused(rng):
    x = rng.random(100_000)

    def loss(p):
        return ((x - p[0]) ** 2).mean()

    def body():
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            return list(pool.map(loss, [[0], [1]]))

    for function in (body, lambda: scipy.optimize.minimize(loss, [0.0], method="Powell").x):
        with counting() as counts:
            assert np.allclose(to.fuse(function)(), function())
        assert counts.ops >= 6


def test_other_code_gets_the_plain_function(x):
    def inner(x):
        return x * 2

    code = inner.__code__
    assert to.fuse(lambda x: (inner(x), [inner]))(x)[1] == [inner] and inner.__code__ is code


def test_a_file_edited_after_its_import(x, same, module_of):
    module = module_of(
        "def f(x):\n    return x * 2 + 1\ndef g(x):\n    return x * 2 if x.ndim else 0"
    )
    with open(module.__file__, "w") as file:
        file.write("def f(x):\n    return x * 3 + 1\ndef g(x):\n    return x * 3 if x.ndim else 0")
    same(module.f, x)
    check(module.g, x, fuses=False)


def test_two_lambdas_on_one_line(x, same):
    for function in (lambda x: x * 2 if x.ndim else 0, lambda x: x * 3 if x.ndim else 0):
        same(function, x)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("latin-1", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]
)
def test_source_in_another_encoding(encoding, newline, x, same, module_of):
    start = "# coding: latin-1\n" * (encoding == "latin-1")
    text = start + "class C:\n\tdef f(x):\n\t\té = 'é'; y = x * 2\n\t\treturn y + 1 if é else 0\n"
    same(module_of(text.replace("\n", newline).encode(encoding)).C.f, x)


@pytest.mark.parametrize(
    "body",
    [
        "return np.sqrt(x[1:] * x[:-1] + 1).max(axis=0, keepdims=True)",
        "a, b = x * 2, -x; a, b = b, a; a += b; return [a, b > 3]",
        "x[1:, ::2] += x[0, 0] * 2; x[0] = 1; return x * [1.5], x[..., None].T",
    ],
)
def test_array_maths_fuses_without_source(body, x, same):
    names = {"np": np}
    exec(f"def f(x):\n    {body}", names)
    same(names["f"], x)


def test_any_other_function_without_source_runs_plain(x):
    names = {}
    exec("def f(x):\n    return x * 2 if x.ndim else 0", names)
    check(names["f"], x, fuses=False)
    assert "cannot be fused: its source is missing" in to.fuse(names["f"]).explain(x)
    with pytest.raises(RuntimeError, match="cannot be fused"):
        to.fuse(names["f"], strict=True)(x)


def test_python_dash_c():
    code = """
        import numpy as np, tensorops as to
        @to.fuse(strict=True)
        def f(x):
            return x * 2 if x.ndim else 0
        print(f(np.ones(2)))
    """
    assert run_python(code) == "[2. 2.]"


def test_deep_recursion():
    code = """
        import sys, numpy as np, tensorops as to
        sys.setrecursionlimit(60_000)
        def plain(x, n):
            return plain(x, n - 1) if n else x * 2
        @to.fuse
        def fused(x, n):
            return fused(x, n - 1) if n else x * 2
        for x in (1, np.ones(100_000)):
            print(np.max(to.fuse(plain)(x, 50_000)), np.max(fused(x, 50_000)))
    """
    assert run_python(code).split() == ["2", "2", "2.0", "2.0"]


def test_warnings_come_from_the_same_lines(x):
    def warn():
        warnings.warn("here", stacklevel=2)

    def body(x):
        y = x.astype(int) // (x > 100)
        warn()
        return y

    def caught(function):
        with warnings.catch_warnings(record=True, action="always") as found:
            function(x)
        return [(str(each.message), each.filename, each.lineno) for each in found]

    assert caught(to.fuse(body)) == caught(body) and len(caught(body)) == 2


def test_a_debugger_never_sees_a_wrong_value(rng):
    def body(x):
        y = x * 2
        z = y + 1
        x += 1
        raise ValueError(z.shape, len(z))

    x = rng.random(100_000)
    wanted = x * 2 + 1
    with pytest.raises(ValueError, match="100000") as caught:
        to.fuse(body)(x)
    names = caught.traceback[-1].locals
    assert_alike(np.asarray(names["z"]), wanted)
    with pytest.raises(RuntimeError, match="never computed"):
        np.asarray(names["y"])


def test_the_switch():
    code = """
        import numpy as np, tensorops as to
        def f(x):
            return x.mul_(2)
        with to.profile() as report:
            to.fuse(lambda x: x * 2 + 1)(np.ones(3))
        print("No fused call" in str(report), to.fuse(f).__wrapped__ is f)
    """
    for mode, wanted in (("off", "True True"), ("all", "False True")):
        assert run_python(code, env=os.environ | {"TENSOROPS_FUSE": mode}) == wanted
    with pytest.raises(AssertionError, match="TENSOROPS_FUSE is 'some', which is unknown"):
        run_python(code, env=os.environ | {"TENSOROPS_FUSE": "some"})


@pytest.mark.parametrize("size", [5, 3000])
def test_only_arrays_that_nothing_else_has_are_written_over(size):
    class Keeper:
        """Keeps what it is given, and gives what it has kept."""

        __array_ufunc__ = None

        def __init__(self):
            self.seen = []

        def __radd__(self, other):
            self.seen.append(other)
            return other

    def body(x, y):
        keeper = Keeper()
        kept = (x * 2 + keeper) * (y * y + keeper) + x * y
        both = np.sqrt(x * x + y * y), np.sqrt(x * x - y / 9), (named := x * 3) + (x + y) * named
        try:
            x * 5 + (y * 6) * None
        except TypeError:
            return kept, keeper.seen, both, named, (x + 1) * (y > 2) + (x[::-1] + y)

    check(body, np.arange(size) + 3.0, np.arange(size) + 1.0, fuses=False)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")
@pytest.mark.parametrize(
    "items",
    ["{**d for d in [{1: x + 1}] * 200}", "[*p for p in [(x + 1, 2)]]", "list(*p for p in [[1]])"],
)
def test_comprehensions_that_unpack(items, module_of):
    check(module_of(f"def f(x): return x * 2 + 1, {items}").f, np.ones(100_000))


def test_a_lambda_with_no_source_and_common_constants():
    check(eval("lambda x: np.clip(x * -1, None, 1).sum(-1, keepdims=True)"), np.ones(100_000))
