"""Arrow's values as those of Python. Its own conversion fails on a date past the year 9999, and loads binary values."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import types

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH = datetime(1970, 1, 1)
_BINARY = (types.is_binary, types.is_large_binary, types.is_fixed_size_binary, types.is_binary_view)


class _Reading(NamedTuple):
    view: pa.DataType
    """The same layout, with integers in place of times."""
    restore: Callable[[Any], Any] | None = None
    """From a value of the view that is not null."""


def python_values(column: pa.Array, keep_binary: bool) -> list[Any] | None:
    """None if the column holds only binary values. A time that Python cannot hold becomes None."""
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    kind = without_binary(column.type)
    if kind is None:
        return column.to_pylist() if keep_binary else None
    if kind != column.type:
        column = column.cast(kind)
    view, restore = _reading(kind)
    values = (column if view == kind else column.view(view)).to_pylist()
    return [_restored(restore, value) for value in values] if restore else values


@lru_cache(maxsize=1024)
def without_binary(kind: pa.DataType) -> pa.DataType | None:
    """None if nothing is left."""
    if isinstance(kind, pa.BaseExtensionType):
        return without_binary(kind.storage_type)
    if any(is_binary(kind) for is_binary in _BINARY):
        return None
    if types.is_struct(kind):
        fields = [field.with_type(inner) for field in kind if (inner := without_binary(field.type)) is not None]
        return pa.struct(fields) if fields else None
    if types.is_map(kind):
        key, item = without_binary(kind.key_type), without_binary(kind.item_type)
        return None if key is None or item is None else pa.map_(key, item)
    if hasattr(kind, "value_type"):  # a list or a dictionary
        inner = without_binary(kind.value_type)
        return None if inner is None else _with_values(kind, inner)
    return kind


@lru_cache(maxsize=1024)
def _reading(kind: pa.DataType) -> _Reading:
    if types.is_struct(kind):
        inner = {field.name: _reading(field.type) for field in kind}
        view = pa.struct([field.with_type(_reading(field.type).view) for field in kind])
        if not any(each.restore for each in inner.values()):
            return _Reading(view)
        return _Reading(view, lambda row: {name: _restored(inner[name].restore, cell) for name, cell in row.items()})
    if types.is_map(kind):
        keys, items = _reading(kind.key_type), _reading(kind.item_type)
        return _Reading(
            pa.map_(keys.view, items.view),
            lambda pairs: {str(_restored(keys.restore, key)): _restored(items.restore, item) for key, item in pairs},
        )
    if hasattr(kind, "value_type"):
        view, restore = _reading(kind.value_type)
        if types.is_dictionary(kind) or not restore:
            return _Reading(_with_values(kind, view), restore)
        return _Reading(_with_values(kind, view), lambda values: [_restored(restore, each) for each in values])
    if types.is_temporal(kind) and not types.is_interval(kind):
        return _Reading(pa.int32() if kind.bit_width == 32 else pa.int64(), lambda count: _time(kind, count))
    return _Reading(kind)


def _with_values(kind: pa.DataType, values: pa.DataType) -> pa.DataType:
    if values == kind.value_type:
        return kind
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, values)
    if types.is_fixed_size_list(kind):
        return pa.list_(values, kind.list_size)
    return pa.large_list(values) if types.is_large_list(kind) else pa.list_(values)


def _restored(restore: Callable[[Any], Any] | None, value: Any) -> Any:
    return restore(value) if restore and value is not None else value


def _time(kind: pa.DataType, count: int) -> object:
    try:
        if types.is_date(kind):
            return date(1970, 1, 1) + timedelta(days=count if types.is_date32(kind) else count // 86_400_000)
        elapsed = timedelta(microseconds=count * 10**6 // _PER_SECOND[kind.unit])
        if types.is_duration(kind):
            return elapsed
        moment = _EPOCH + elapsed
    except OverflowError:
        return None
    if types.is_time(kind):
        return moment.time()
    return moment.replace(tzinfo=UTC) if kind.tz else moment
