"""Kinds of code that other projects and newer Pythons have, fused and plain."""

import pickle
import statistics
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pytest
from fusion_oracle import check

import tensorops as to

X = np.arange(100_000.0).reshape(500, 200) % 7

# By the first version that has the syntax. Each defines f(x).
SYNTAX = {
    (3, 11, "a comprehension's variable is a global elsewhere"): """
        k = np.full(200, 2.0)
        def f(x):
            parts = [x * k for k in range(3)]
            y = x * k
            return parts, y + k, k is globals()["k"]
    """,
    (3, 11, "a comprehension's variable is assigned as a global"): """
        def look():
            return type(k), k
        def f(x):
            global k
            parts = [x * k for k in range(3)]
            k = x * 2
            return parts, look()
    """,
    (3, 11, "a comprehension's variable is free elsewhere"): """
        def f(x):
            k = x + 1
            def inner():
                nonlocal k
                parts = [x * k for k in range(3)]
                k = k * 2
                return parts
            return inner(), type(k), k
    """,
    (3, 11, "a comprehension's variable hides a pending local"): """
        def f(x):
            y = x * 2
            parts = [y + 1 for y in range(30_000)]
            others = [y * 3 for y in (y, x)]
            return sum(parts), others, y
    """,
    (3, 11, "a comprehension's variable is captured"): """
        def f(x):
            y = x * 2
            later = [lambda: y for y in (y + 1, y + 2)]
            return [each() for each in later], y
    """,
    (3, 11, "annotations that name locals"): """
        def f(x):
            y: np.ndarray = x * 2
            z: y
            def inner(a: y, *b: y + 1) -> type(y):
                pass
            class Inner:
                a: y
            return inner.__annotations__, Inner.__annotations__, y
    """,
    (3, 11, "super"): """
        class Base:
            def twice(self, x):
                return x * 2
        class Model(Base):
            def twice(self, x):
                '''Its text
                is indented.'''
                self.__kept = y = super().twice(x + 1) + __class__.__base__.twice(self, x)
                return y, super(Model, self).twice(y), vars(self)
        def f(x):
            return Model().twice(x)
    """,
    (3, 11, "a jump out of finally"): """
        def f(x):
            for _ in range(2):
                try:
                    x = x * 2
                    x[1000]
                finally:
                    continue
            try:
                return x + 1
            finally:
                return x + 2
    """,
    (3, 11, "resizing, which counts references"): """
        class Grid:
            def resize(self, x):
                self.x = x * 2
        def f(x):
            y, z, grid = x.ravel() * 2, np.zeros(3), Grid()
            y.resize(y.size + 3)
            z.resize((2, int(y.max())))
            grid.resize(y + 1)
            view = z[1:]
            try:
                z.resize(99)
            except ValueError:
                return y, z, view, grid.x
    """,
    (3, 12, "super in a comprehension"): """
        class Base:
            def twice(self, x):
                return x * 2
        class Model(Base):
            def twice(self, x):
                return [super().twice(x + k) for k in range(2)]
        def f(x):
            return Model().twice(x)
    """,
    (3, 12, "type parameters"): """
        class Model[T]:
            def run[U: int, *Rest, **P](self, x: T, __k: U = 2) -> T:
                self.__y = x * __k
                return self.__y + 1, T.__name__, U.__bound__, vars(self)
        def f[T](x: T):
            return Model().run(x + 1), T.__name__
    """,
    (3, 12, "generic definitions inside"): """
        def base(y):
            return type("Base", (), {"y": y})
        def f(x):
            y, z, w = x * 2, x * 3, x * 4
            def inner[T: z](a: T = y + 1) -> T:
                return a
            class Inner[T](base(y + 2)):
                pass
            type Alias[T] = (w, T)
            bound = inner.__type_params__[0].__bound__
            return inner(), inner.__qualname__, Inner.y, bound, Alias.__value__[0]
    """,
    (3, 12, "nested f-strings"): """
        def f(x):
            y = x * 2
            return f"{f"{y.max():{"0"}>{int(y.min()) + 8}}"} {y.sum() = !s:>20} {
                (y + 1)[0, :2]
            }"
    """,
    (3, 13, "defaults of type parameters"): """
        def f[U = int](x):
            y = x * 2
            def inner[T = y]():
                return T.__default__
            return inner(), U.__default__
    """,
    (3, 14, "template strings"): """
        def f(x):
            y = x * 2
            text = t"a {y + 1} b {y.max()!r:>{int(y.min()) + 8}} {y = }"
            y += 1
            parts = [(p.value, p.expression, p.format_spec) for p in text.interpolations]
            return text.strings, parts
    """,
    (3, 14, "except without brackets"): """
        def f(x):
            try:
                y = x * 2
                y + x[:3]
            except KeyError, ValueError:
                return y + 1
    """,
    (3, 14, "deferred annotations"): """
        def f(x):
            def inner(a: y, b: missing = 1):
                pass
            y = x * 2
            missing = y + 1
            return inner.__annotations__
    """,
}
SUPPORTED = [
    pytest.param(text, id=name, marks=pytest.mark.skipif(sys.version_info < (a, b), reason="newer"))
    for (a, b, name), text in SYNTAX.items()
]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("text", SUPPORTED)
def test_syntax(text, module_of):
    check(module_of("import numpy as np\n" + textwrap.dedent(text)).f, X)


@pytest.mark.parametrize(
    "call", ["all(y.max(0) > 0)", "any(v > 5 for v in y[0])", "tuple(v * 2 for v in (x, y))"]
)
def test_builtins_that_python_inlines(call, module_of):
    check(module_of(f"def f(x):\n y = x * 2\n return {call}").f, X)


@pytest.mark.parametrize(
    "body",
    [
        "return +x - ~(x > 1) * -x",
        "a, b = x * 2, x + 1; a, b = b, a; return a[1:, ::2] - b[:-1, 1::2]",
        "y = x.copy(); y[1:3] += 2; y[:, 0] = 1; y[2:] = y[:-2]; y **= 2; return y",
        "return np.clip(x, a_min=1, a_max=3).sum(axis=(0, 1), keepdims=True)[..., None]",
        "return [x[0] * [1.0], x * 2, (x == 1) | (x != 2)], x[[0, 1, 2]] + 1",
        "np.add(x, 1, out=x)",
    ],
)
def test_the_bytecode_of_array_maths_without_source(body):
    names = {"np": np}
    exec(f"def f(x): {body}", names)
    check(names["f"], X)


@pytest.mark.parametrize(
    "call",
    ["max(*y.sum())", "dict(**y)", "y.sum(**1)", "np.add(y, 1, out=y, **{'out': y})", "y(*1)"],
)
def test_arguments_that_do_not_unpack_name_the_function(call, module_of):
    f = module_of(f"import numpy as np\ndef f(x):\n y = x * 2\n return {call}").f
    check(f, X, raises=True)


@pytest.mark.parametrize("cast", ["z.astype(float)", "np.array(z, float)"])
def test_a_cast_warns_at_its_own_line(cast, module_of):
    f = module_of(f"import numpy as np\ndef f(x):\n z = x + 1j\n return {cast}").f
    with pytest.warns(np.exceptions.ComplexWarning) as caught:
        check(f, X)
    assert [(each.filename, each.lineno) for each in caught] == [(f.__code__.co_filename, 4)] * 3


def test_a_librarys_function_that_is_fused_in_place_unpickles_where_it_is_not():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(statistics, "mean", to.fuse(statistics.mean))
        pickled = pickle.dumps(statistics.mean)
        assert pickle.loads(pickled) is statistics.mean
    assert pickle.loads(pickled) is statistics.mean


@pytest.mark.parametrize(
    "value", [np.nan, np.inf, 1e30, 300.0, -1.5, 2.7, 1j, 300, np.float64("nan")]
)
@pytest.mark.parametrize("dtype", ["int64", "uint8"])
def test_a_number_is_assigned_to_integers_as_numpy_does(value, dtype):
    def f(x, key):
        y = x.astype(dtype) + 1
        y[key] = value
        return y

    for key in (
        ...,
        slice(1, None),
        X > 3,
        (np.arange(X.size) % 500, np.arange(X.size) % 200),
        (X[:, 0] > 3, 0),
    ):
        check(f, X, key, raises=None)


@pytest.mark.parametrize(
    "use", ["fails(y, y)", "z = fails(y, y) + 1", "z = fails(x, y) + 1; del z"]
)
def test_a_ufunc_raises_though_its_result_is_not_used(use, module_of):
    source = f"""
        from numpy._core._umath_tests import always_error as fails
        def f(x):
            y = x * 2
            try:
                {use}
            except RuntimeError as error:
                return y, str(error)
    """
    check(module_of(source).f, X)


DUBIOUS = r"""
import numpy as np
def f(x):
    for k in range(2):
        x = x * len("\d") + (k is 1)
    return x
"""


@pytest.mark.parametrize("action", ["always", "error"])
def test_the_compilers_warnings_are_not_repeated(action, module_of):
    with pytest.warns((SyntaxWarning, DeprecationWarning)):
        f = module_of(DUBIOUS).f
    with warnings.catch_warnings(record=True, action=action) as caught:
        filters = list(warnings.filters)
        check(f, X)
        assert warnings.filters == filters
    assert not caught


@pytest.mark.skipif(sys.version_info < (3, 13), reason="Python keeps no source of the prompt's")
def test_a_loop_that_is_typed_at_the_prompt_fuses():
    typed = """
        import numpy as np, tensorops as to
        def f(x):
            for k in range(2):
                x = x * 2 + 1
            return x

        print(to.fuse(f, strict=True)(np.ones(100_000)).max())
    """
    command = [sys.executable, "-P", "-i"]
    done = subprocess.run(command, input=textwrap.dedent(typed), capture_output=True, text=True)
    assert done.stdout == "7.0\n", done.stderr


SCRIPTS = {
    "the compiler's warnings": DUBIOUS + "for k in range(2):\n print(k is 1, f(np.ones(9999))[0])",
    "annotations": """
        import __main__
        print(sorted(globals()))
        a: int = 1
        for k in range(2):
            b: list[str] = []
        if not a:
            c: float
        print(__main__.__annotations__)
    """,
    "comprehensions": """
        import numpy as np
        k = x = np.ones(100_000)
        print([(x * k).sum() for k in range(3)], {k: v for k, v in zip("ab", range(5))}, k is x)
        print(sum([k * j for k in range(30_000) for j in (1, 2)]), sorted(globals()))
    """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_runs_as_under_python(name, tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPTS[name]))
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    plain = subprocess.run([sys.executable, "script.py"], **options)
    fused = subprocess.run([sys.executable, "-m", "tensorops", "script.py"], **options)
    assert (fused.returncode, fused.stdout, fused.stderr) == (0, plain.stdout, plain.stderr)


@pytest.mark.once
def test_a_local_whose_last_use_is_in_a_branch_not_taken_is_not_stored():
    def f(x, weights=None):
        doubled = x * 2
        weighted = doubled if weights is None else doubled * weights
        total = weighted.sum(0)
        print(end="")
        return total

    check(f, X)
    assert "-> (200,)\n" in to.fuse(f).explain(X)


@pytest.mark.once
def test_a_librarys_wrapper_around_an_array_is_entered(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    (folder / "wrapping.py").write_text(
        "class At:\n"
        "    __slots__ = ('x',)\n"
        "    def __init__(self, x): self.x = x\n"
        "    def doubled(self): return self.x * 2 + 1\n"
    )
    monkeypatch.syspath_prepend(folder)
    import wrapping

    check(lambda x: wrapping.At(x).doubled(), X)
