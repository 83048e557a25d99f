import copy
import pickle

import numpy as np
import pytest
from oracle import assert_same

import tensorops as to
from tensorops import graph


@pytest.fixture
def scope():
    return graph.Scope()


def test_mul_no_nan_and_its_members(scope):
    x = scope.placeholder("float32")
    op = graph.MulNoNan(scope, x, [0.0, 2.0])
    assert op.node() is op.operation is op.z.operation
    assert (op.operation.type, op.operation.outputs) == ("mul_no_nan", (op.z,))
    assert op.operation.inputs[0] is x
    feed = {x: np.float32([[np.inf], [3]])}
    assert_same(scope.run(op, feed=feed), np.float32([[0, np.inf], [0, 6]]))
    first, second = scope.run([to.exp(op), op.operation], feed)
    assert type(first) is np.ndarray
    assert_same(first, to.exp(second))


def test_ops_operators_and_constants(scope):
    x, constant = scope.placeholder("int8"), np.int8([1, 2])
    y = to.clamp(constant * x - 1, max=to.Tensor(np.int8(4)))
    z = to.astype(to.sum(to.where(to.eq(y, 4), -y, 2**y) < x, axis=0), "float32") / 2
    constant[:] = 0
    assert (y.dtype, z.dtype) == (np.int8, np.float32)
    assert [value.tolist() for value in scope.run([y, z], {x: [3, 3]})] == [[2, 4], 0.5]
    fetched = y.operation.inputs[1]
    assert scope.run(fetched) == 4
    assert scope.run(graph.MulNoNan(scope, np.inf, 0)) == 0


def test_outputs_compare_by_identity(scope):
    x, y = scope.placeholder("float32"), scope.placeholder("float32")
    assert (x == x, x == y, len({x, y, x})) == (True, False, 2)


def test_errors_say_what_is_wrong(scope):
    x, other = scope.placeholder("float32"), graph.Scope().placeholder("float32")
    for call, error, text in [
        (lambda: scope.run(x + 1), ValueError, "no value for the placeholder"),
        (lambda: scope.run(x + 1, {x: np.ones(2)}), TypeError, "wrong dtype, float64"),
        (lambda: x + other, ValueError, "another scope"),
        (lambda: graph.MulNoNan(scope, other, 1), ValueError, "another scope"),
        (lambda: scope.run(other), ValueError, "another scope"),
        (lambda: ~x, TypeError, "bitwise_not: not defined for float32"),
        (lambda: to.ones(1).add_(x), TypeError, "in-place"),
        (lambda: graph.MulNoNan(scope, scope.placeholder("int8"), [0.5]), TypeError, "floats"),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_a_long_chain(scope):
    y = x = scope.placeholder("int64")
    for _ in range(20_000):
        y = y + 1
    assert scope.run(y, {x: [1]}).tolist() == [20_001]


@pytest.mark.parametrize("length", [400, 5000])
@pytest.mark.parametrize("clone", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy])
def test_a_long_chain_can_be_pickled_and_copied(clone, length, scope):
    y = x = scope.placeholder("int64")
    for _ in range(length):
        y = y + 1
    y, x, scope = clone((y, x, scope))
    assert scope.run(y, {x: [1]}).tolist() == [length + 1]
