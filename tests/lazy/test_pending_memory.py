"""What a fused call or a batch allocates at its peak."""

import numpy as np
import pytest
from fusion_oracle import assert_alike
from oracle import assert_same, peak_growth

import tensorops as to

MIB = 2**20


@pytest.fixture(autouse=True)
def one_thread():
    """Each thread has scratch space, and in a batch an item, of its own."""
    with to.threads(1):
        yield


@pytest.mark.parametrize("shape", [(2**18,), (1024, 256)], ids=str)
@pytest.mark.parametrize("update", ["assign", "add"])
def test_an_update_from_many_overlapping_views_takes_one_copy(update, shape, rng):
    def smooth(u, n=101):
        mean = 0
        for k in range(n):
            mean = mean + u[k : k - n]
        mean = mean / n
        if update == "assign":
            u[:-n] = mean
        else:
            u[50 : 50 - n] += mean

    u = rng.random(shape)
    wanted = u.copy()
    smooth(wanted)
    assert peak_growth(to.fuse(smooth), u) < 1.5 * u.nbytes + MIB
    assert_same(u, wanted)


def jacobi(u, v):
    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def difference(u, v):
    u[1:] -= u[:-1]


def shift_back(u, v):
    u[:-3] = u[3:] * v[0]


def shift_far_ahead(u, v):
    u[200:] += u[:-200]


def coupled(u, v):
    du, dv = v[2:] - v[:-2], u[2:] - u[:-2]
    u[1:-1] += du
    v[1:-1] += dv
    return du * 2


def mirror(u, v):
    u += u[::-1]


def with_one_row(u, v):
    u[1:] += u[:-1] * u[700]


def with_folds(u, v):
    smooth = u[1:] + u[:-1]
    u[1:] = smooth - smooth.max(axis=1, keepdims=True)
    return smooth.min(axis=0)


def with_a_roll(u, v):
    u -= np.roll(u, 1, 0)


LARGE_LAYOUTS = {
    "C": lambda a: a,
    "Fortran": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "swapped": lambda a: a.astype(">f8"),
    "one plane": lambda a: a.reshape(1, *a.shape).transpose(1, 2, 0),
}


@pytest.mark.parametrize("layout", LARGE_LAYOUTS)
@pytest.mark.parametrize(
    "update",
    [
        jacobi, difference, shift_back, shift_far_ahead, coupled, mirror, with_one_row, with_folds,
        with_a_roll,
    ],
)  # fmt: skip
def test_updates_too_large_for_the_cache(update, layout, rng):
    arrays = rng.random((2, 1601, 1577))
    ours, wanted = ([LARGE_LAYOUTS[layout](a.copy()) for a in arrays] for _ in range(2))
    with to.threads(2):
        assert_alike(to.fuse(update, strict=True)(*ours), update(*wanted))
    assert_alike(ours, wanted)


@pytest.mark.parametrize("layout", LARGE_LAYOUTS)
@pytest.mark.parametrize("update", [jacobi, difference, shift_back])
def test_a_large_stencil_in_place_takes_no_whole_temporary(update, layout, rng):
    u = LARGE_LAYOUTS[layout](rng.random((2000, 2000)))
    assert peak_growth(to.fuse(update), u, u[:1].copy()) < 5 * MIB


def fade(image, gain, k):
    return image * (1 - gain / (k + 2))


def fade_in_place(image, gain, k):
    image *= 1 - gain / (k + 2)
    return image


def softmax(x, gain=None, k=None):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def diffuse(image, gain, k):
    image[:, 1:-1] = (image[:, 2:] + image[:, :-2]) * gain[1:-1]
    return image


def subtract_the_mean(image, gain, k):
    return image - (image * gain).mean(axis=0)


def add_a_new_array(image, gain, k):
    return image + np.full(gain.shape, k, gain.dtype)


def clip_under_a_mask(image, gain, k):
    image[image > gain + 1 / (k + 1)] *= 0.5
    return image


def slice_the_last_value(image, gain, k):
    return np.sin(image[::-1]) + image[:, ::-1] * gain


def roll_the_last_value(image, gain, k):
    return (np.roll(image, 1, 1) + np.roll(image, -1, 2)) * gain


def add_slices_of_a_new_value(image, gain, k):
    wave = np.sin(gain * k)
    return image + wave[::-1] * wave[:, ::-1]


def add_a_new_reduction(image, gain, k):
    return image + (gain * np.full((2, 1, 1), k)).sum(0)


def add_a_new_roll(image, gain, k):
    return image + np.roll(gain, (k, 3 * k), (0, 1))


STEPS = [
    fade, fade_in_place, softmax, diffuse, subtract_the_mean, add_a_new_array, clip_under_a_mask,
    slice_the_last_value, roll_the_last_value, add_slices_of_a_new_value, add_a_new_reduction,
    add_a_new_roll,
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS)
def test_ten_times_the_rounds_take_no_more_memory(step):
    @to.fuse
    def loop(image, gain, rounds):
        for k in range(rounds):
            image = step(image, gain, k)
        return image

    image, gain = np.ones((4, 256, 256)), np.full((256, 256), 0.5)
    few, many = (peak_growth(loop, image.copy(), gain, rounds) for rounds in (100, 1000))
    assert many < 1.25 * few + 8 * MIB
    assert many < 200 * MIB


def test_a_loop_of_lookups_keeps_few_copies_of_its_table(rng):
    def loop(table, indices):
        total = np.zeros(indices.shape)
        for _ in range(1000):
            total = total + table[indices]
        return total

    table, indices = rng.integers(0, 9, 2**16).astype(float), rng.integers(0, 2**16, 70_000)
    assert peak_growth(to.fuse(loop), table, indices) < 24 * MIB
    assert_same(to.fuse(loop)(table, indices), table[indices] * 1000)


SIDE = 2000  # for 31 MiB
NEW_ARRAYS = {
    "ones": lambda x: np.ones((SIDE, SIDE)),
    "full": lambda x: np.full((SIDE, SIDE), 3.0),
    "zeros_like": np.zeros_like,
    "full_like": lambda x: np.full_like(x, 2),
    "copy": lambda x: x.copy(),
    "array": np.array,
    "meshgrid": lambda x: np.subtract(*np.meshgrid(np.arange(SIDE), np.linspace(0, 1999, SIDE))),
    "broadcast": lambda x: np.arange(SIDE)[:, None] * np.linspace(0, 1999, SIDE),
}


@pytest.mark.once
@pytest.mark.parametrize("case", NEW_ARRAYS)
def test_a_new_array_takes_no_memory_until_it_must(case):
    def body(x, make):
        return (make(x) * 2 + x).sum(axis=1)

    x, fused = np.broadcast_to(np.arange(float(SIDE)), (SIDE, SIDE)).copy(), to.fuse(body)
    assert_same(fused(x, NEW_ARRAYS[case]), body(x, NEW_ARRAYS[case]))
    assert peak_growth(fused, x, NEW_ARRAYS[case]) < 2 * MIB


@pytest.mark.once
@pytest.mark.parametrize("make", [np.arange, lambda n: np.linspace(0, n - 1, n)])
def test_a_formula_of_a_long_range_stores_only_that_range(make):
    def body(n):
        t = make(n)
        return (t * 2 + t % 7).sum()

    assert_same(to.fuse(body)(SIDE**2), body(SIDE**2))
    assert peak_growth(to.fuse(body), SIDE**2) < 8 * SIDE**2 + 2 * MIB


def inlined(a):
    s = np.log1p(np.exp(a[:, None] - a)).sum(1)
    return s / s.max()


def named(a):
    k = np.log1p(np.exp(a[:, None] - a))
    s = k.sum(1)
    return s / s.max()


def named_and_read(a):
    difference = a[:, None] - a
    k = np.log1p(np.exp(difference))
    s = k.sum(1)
    return s / float(s.max())


@pytest.mark.parametrize("function", [named, named_and_read])
def test_naming_a_value_does_not_store_it(function, rng):
    a = rng.random(2500)  # 48 MiB for all pairs
    assert peak_growth(to.fuse(function), a) < peak_growth(to.fuse(inlined), a) + 4 * MIB
    assert_same(to.fuse(function)(a), to.fuse(inlined)(a))


def test_a_body_that_raises_owes_only_its_writes():
    @to.fuse
    def f(a, calls):
        calls += 1
        k = np.log1p(np.exp(a[:, None] - a))
        shape = k.shape
        raise KeyError(shape)

    def call():
        with pytest.raises(KeyError):
            f(np.ones(2500), calls)

    calls = np.zeros(5000)
    assert peak_growth(call) < 4 * MIB
    assert (calls == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("step", [softmax, subtract_the_mean])
def test_a_batch_takes_what_the_fused_loop_takes(step, rng):
    def rounds(x):
        for _ in range(50):
            x = step(x, 0.5, None)
        return x

    items = list(rng.random((4, 1000, 1000), "float32"))
    looped = peak_growth(lambda: [to.fuse(rounds)(item) for item in items])
    assert peak_growth(to.batch.map, rounds, items) < 1.25 * looped + MIB
