"""What the kernels' templates need to know of the scalar formulas."""

from pathlib import Path

SCALAR = Path(__file__).resolve().parent.parent / "scalar"


def dtype(c_type: str) -> str:
    """NumPy's name for a C type."""
    return {"float": "float32", "double": "float64"}.get(c_type, c_type.removesuffix("_t"))


def is_guarded(family: str, name: str) -> bool:
    """Whether the formula has a quicker twin for the usual inputs."""
    return f"bint {name}_is_rare(" in (SCALAR / f"{family}.pxd").read_text()
