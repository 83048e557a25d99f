"""What the kernels' templates need to know of the scalar formulas."""

from pathlib import Path

from tensorops._table import C_TYPES, KERNELS, Row

SCALAR = Path(__file__).resolve().parent.parent / "scalar"


def dtype(c_type: str) -> str:
    """NumPy's name for a C type."""
    return {"float": "float32", "double": "float64"}.get(c_type, c_type.removesuffix("_t"))


def unsigned(c_type: str) -> str:
    """The unsigned twin of a signed integer; any other type as it is."""
    return "u" * c_type.startswith("int") + c_type


def compiled_as(row: Row, c_type: str) -> tuple[Row, str]:
    """The row and C type whose loop does this job."""
    if c_type in C_TYPES["integer"] and row.on_integers:
        row = next(other for other in KERNELS if other.name == row.on_integers)
    return row, unsigned(c_type) if row.signless else c_type


def own_types(row: Row) -> list[str]:
    """The C types for which the row has a loop of its own."""
    return [c_type for c_type in C_TYPES[row.types] if compiled_as(row, c_type) == (row, c_type)]


def is_guarded(family: str, name: str) -> bool:
    """Whether the formula has a quicker twin for the usual inputs."""
    return f"bint {name}_is_rare(" in (SCALAR / f"{family}.pxd").read_text()


def has_halves(family: str, name: str) -> bool:
    """Whether that twin takes two loops, since a CPU overlaps too few turns of one so long."""
    return f" {name}_halfway(" in (SCALAR / f"{family}.pxd").read_text()
