"""What is stored and what is computed again, as the listing of passes shows it."""

import math
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from oracle import assert_same, peak_growth, random_values

import tensorops as to


def passes(function, *args):
    return re.findall(r"(?m)^pass .*(?:\n .*)*", to.fuse(function).explain(*args))


def evaluations(op, function, *args):
    """On how many elements the op is computed in all."""
    total = 0
    for listing in passes(function, *args):
        title, *steps = listing.splitlines()
        shapes = [map(int, re.findall(r"\d+", each)) for each in re.findall(r"\((.*?)\)", title)]
        size = math.prod(np.broadcast_shapes(*map(tuple, shapes)))
        total += size * sum(bool(re.search(rf"\b{op}\b", step)) for step in steps)
    return total


@pytest.mark.parametrize("width", [3, 40, 1000])
def test_the_source_of_windows_is_computed_once(width):
    def body(x):
        return sliding_window_view(np.log(x) ** 1.5, width) * 2

    x = np.linspace(1, 2, 5000)
    assert evaluations("log", body, x) == x.size


@pytest.mark.parametrize("size", [3000, 2**20, 2**20 + 1, 3 * 2**20])
@pytest.mark.parametrize("repeats", [3, 20])
def test_a_dear_value_that_a_pass_repeats_is_computed_once_at_any_size(repeats, size):
    def body(a, w):
        return (np.exp(np.sin(a)) ** 1.5 * w).max()

    assert evaluations("sin", body, np.ones(size), np.ones((repeats, 1))) == size


def test_of_nested_repeats_only_the_dear_one_is_stored():
    def body(a, column, w):
        return ((np.exp(np.sin(a)) + column) * w).max()

    args = np.ones(2000), np.ones((2000, 1)), np.ones((2, 1, 1))
    assert evaluations("sin", body, *args) == 2000
    assert peak_growth(to.fuse(body), *args) < 2**20


def test_a_cheap_value_is_not_stored_for_a_few_repeats():
    x = np.ones(2**20)
    assert len(passes(lambda x, w: (x + 1) * w, x, np.ones((2, 1)))) == 1
    assert len(passes(lambda x: np.broadcast_to(x + 1, (2, x.size)) * 2, x)) == 1
    assert len(passes(lambda x: sliding_window_view(x + 1, 2) * 2, x)) == 1


def test_the_rounds_of_a_loop_do_not_each_keep_a_value():
    def body(image, gain):
        for k in range(150):
            image = image + np.sin(gain * k)
        return image

    with to.threads(1):
        assert peak_growth(to.fuse(body), np.ones((4, 256, 256)), np.ones((256, 256))) < 24 * 2**20


@pytest.mark.parametrize(
    "join",
    [lambda parts: np.stack(parts, -1), np.stack, np.dstack, np.hstack, np.vstack, np.concatenate],
)
def test_parts_that_share_a_formula_are_one_pass(join, rng):
    def body(x):
        hue = np.exp(x)
        return join([hue * 2, hue + x, np.sqrt(hue)])

    x = rng.random((300, 400))
    assert len(passes(body, x)) == 1
    assert peak_growth(to.fuse(body), x) < 3.5 * x.nbytes
    assert_same(to.fuse(body, strict=True)(x), body(x), ulps=2)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_a_formula_is_padded_in_place(mode, rng):
    def body(x):
        return np.pad(x * 2 + 1, ((2, 0), (1, 3)), mode)

    x = rng.random((600, 500))
    assert peak_growth(to.fuse(body), x) < 1.25 * x.nbytes
    assert_same(to.fuse(body, strict=True)(x), body(x))


def test_a_join_reads_its_parts_as_they_were(rng):
    def body(x, y):
        joined = np.stack([x, y * 2], -1)
        x += 1
        y[...] = joined[..., 0]
        return np.concatenate([joined, joined[::-1]]) - 1

    ours = list(rng.random((2, 200, 150)))
    plain = [array.copy() for array in ours]
    for actual, wanted in zip([to.fuse(body)(*ours), *ours], [body(*plain), *plain], strict=True):
        assert_same(actual, wanted)


def test_short_products_are_one_pass(rng):
    image, matrix = rng.random((400, 250, 3)), rng.random((3, 3))
    for body in (
        lambda x, m: np.dot(np.sqrt(x), m.T),
        lambda x, m: np.dot(x, m[0]) * 2,
        lambda x, m: np.einsum("ijk,ijk->ij", x + 1, x),
    ):
        assert len(passes(body, image, matrix)) == 1
        assert_same(to.fuse(body, strict=True)(image, matrix), body(image, matrix), ulps=8)
    assert not np.signbit(np.dot(to.Tensor(image * 0), -matrix).numpy()).any()


WINDOWED = ["sum", "mean", "std", "min", "max", "nanmax", "nanmean", "any", "all", "count_nonzero"]


@pytest.mark.parametrize("window", [(1, 2), (1, 9), (3, 3), (16, 1), (5, 5), (1, 32), (40, 1)])
@pytest.mark.parametrize(
    ("dtype", "has_extremes"),
    [("bool", 0), ("int8", 0), ("float16", 1), ("float32", 1), ("float64", 0), ("float64", 1)],
)
def test_windows_have_the_bits_of_their_copies(dtype, has_extremes, window, rng):
    x = random_values(rng, dtype, (170, 130))
    if x.dtype.kind == "f" and has_extremes:
        x[:4], x[50, 50], x[60, 20] = -0.0, np.nan, np.inf
        x[90:94, :40] = np.finfo(dtype).max * np.sign(x[90:94, :40])
    axes = tuple(axis for axis in (0, 1) if window[axis] > 1)
    windows = sliding_window_view(x, [window[axis] for axis in axes], axes)
    along = tuple(range(2, windows.ndim))
    fused = to.fuse(lambda function, windows, keep: function(windows, along, keepdims=keep))
    for name in WINDOWED:
        for keep in (False, True):
            wanted = getattr(to, name)(windows.copy("C"), along, keep)
            assert_same(fused(getattr(to, name), windows, keep), wanted)


def test_a_narrow_window_is_one_pass_of_shifted_views(rng):
    def body(x, kernel):
        return (sliding_window_view(x, 9, axis=1) * kernel).mean(-1) * 2

    x, kernel = rng.random((100, 200), "float32"), rng.random(9, "float32")
    [listing] = passes(body, x, kernel)
    listing = listing.splitlines()[0]
    assert listing.endswith("-> (100, 192)") and listing.count("(100, 192)") == 9 + 1
    assert_same(to.fuse(body)(x, kernel), body(x, kernel))


@pytest.mark.parametrize("width", [33, 64, 65, 513, 1000])
def test_the_extreme_of_a_wide_window_takes_few_comparisons(width, rng):
    def body(x):
        return sliding_window_view(x * 2, width).max(-1)

    x = rng.random(10_000)
    assert x.size < evaluations("maximum", body, x) < 8 * math.log(8 * width, 8) * x.size
    assert_same(to.fuse(body)(x), body(x))


@pytest.mark.parametrize(
    "body",
    [
        lambda x: np.stack([x * 2, np.sqrt(x)], -1),
        lambda x: np.pad(x * 2, 2, "reflect"),
        lambda x: sliding_window_view(x * 2, 5, axis=0).min(-1),
        lambda x: sliding_window_view(x, 3, axis=1).sum(-1),
        lambda x: sliding_window_view(x, 100, axis=1).max(-1),
    ],
)
def test_joins_and_windows_in_a_batch(body, rng):
    items = list(rng.random((4, 600, 450)))
    for actual, item in zip(to.batch.map(body, items), items, strict=True):
        assert_same(actual, body(item))


def test_a_loop_of_joins_keeps_few_of_them():
    def body(x):
        for _ in range(200):
            x = np.concatenate([x[1:] + 1, x[:1]])
        return x

    x = np.zeros(2**18)
    assert peak_growth(to.fuse(body), x) < 24 * x.nbytes
    assert_same(to.fuse(body)(x), body(x))
