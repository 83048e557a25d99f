"""The library's own interfaces, as statements beside the same step in NumPy or PyTorch."""

SETUP = """
import numpy as np, tensorops as to
from tensorops import graph
x, y = np.random.default_rng(0).integers(0, 9, (2, 3, {size} // 3)).astype("float32")
a, t, builder = x.copy(), to.Tensor(x.copy()), to.Float32TensorBuilder().set_tensor(x)
scope = graph.Scope()
first, second = scope.placeholder("float32"), scope.placeholder("float32")
product = graph.MulNoNan(scope, first, second)
"""
# Ours and NumPy's.
STEPS = {
    "get_xy": ("builder.get_xy(2, 1)", "a[1, 2]"),
    "set_xy": ("builder.set_xy(2, 1, 0.5)", "a[1, 2] = 0.5"),
    "add": ("builder.add(y)", "np.add(a, y, out=a)"),
    "div_scalar": ("builder.div_scalar(-1.0)", "np.divide(a, -1.0, out=a)"),
    "lt_value_t_": ("t.lt_value_t_(0.5)", "np.less(a, 0.5, out=a)"),
    "Scope.run": ("scope.run(product, {first: x, second: y})", "np.where(y == 0, 0, x * y)"),
    "t[1, 2]": ("t[1, 2]", "a[1, 2]"),
    "t[1:]": ("t[1:]", "a[1:]"),
    "astype": ("t.astype('float64')", "a.astype('float64')"),
}
SIZES = 12, 3000, 3_000_000

IN_PLACE_SETUP = """
import numpy as np, tensorops as to, torch
x, y = np.random.default_rng(0).random((2, 2**{power}), "float32") - 1
t, u = to.Tensor(x.copy()), to.Tensor(y)
p, q = torch.from_numpy(x), torch.from_numpy(y)
"""
# However often one runs, the elements stay ordinary numbers.
IN_PLACE = {
    "add_": ("t.add_(u)", "p.add_(q)"),
    "mul_": ("t.mul_(-1.0)", "p.mul_(-1.0)"),
    "clamp_": ("t.clamp_(-0.7, -0.2)", "p.clamp_(-0.7, -0.2)"),
    "exp_": ("t.exp_().neg_()", "p.exp_().neg_()"),
}
POWERS = 15, 18, 20, 22, 23, 25
