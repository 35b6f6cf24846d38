"""Data frames and dicts of arrays as the library's tables."""

from ctypes import c_void_p
from typing import Any

import numpy as np

from ._library import InputError, Table, encoded, strings


def _columns(source: Any) -> dict[str, Any]:
    if hasattr(source, "reset_index") and any(name is not None for name in source.index.names):
        source = source.reset_index(allow_duplicates=True)
    if getattr(getattr(source, "dtype", None), "names", None):
        return {name: source[name] for name in source.dtype.names}
    if not hasattr(source, "items"):
        raise InputError(
            f"a table is a data frame or a dict of arrays, not {type(source).__name__}"
        )
    columns: dict[str, Any] = {}
    for name, column in source.items():
        if columns.setdefault(str(name), column) is not column:
            raise InputError(f"a table has two columns `{name}`")
    return columns


def _numbers(column: Any) -> Any:
    """None for text, dates and the like, which a problem cannot read."""
    if not hasattr(column, "dtype"):
        column = np.asarray(column)
    if column.dtype.kind not in "biufO":
        return None
    try:
        if hasattr(column, "to_numpy"):
            column = column.to_numpy(dtype=float, na_value=np.nan)
        if hasattr(column, "filled"):  # Importing `numpy.ma` would take longer than a small fit.
            column = column.astype(float).filled(np.nan)
        return np.ascontiguousarray(column, float)
    except (TypeError, ValueError):
        return None


def as_table(name: str, source: Any) -> Table:
    """It keeps its numbers alive."""
    numbers = ((key, _numbers(column)) for key, column in _columns(source).items())
    columns = {key: column for key, column in numbers if column is not None}
    shapes = {column.shape for column in columns.values()}
    if len(shapes) > 1 or any(len(shape) != 1 for shape in shapes):
        listed = ", ".join(f"`{key}` {column.shape}" for key, column in columns.items())
        raise InputError(f"the columns of `{name}` must be flat and equally long, not {listed}")
    pointers = (c_void_p * len(columns))(*(column.ctypes.data for column in columns.values()))
    rows = shapes.pop()[0] if shapes else 0
    table = Table(encoded(name), len(columns), rows, strings(columns), pointers)
    table.arrays = columns
    return table
