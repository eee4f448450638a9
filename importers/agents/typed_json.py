"""This decodes JSON into typed records quickly, and falls back to a slower way for lines that the quick one
refuses.
"""

import json
from functools import cache
from types import UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin

import msgspec

from ...core.base.text import storable

_T = TypeVar("_T")


class Records(Generic[_T]):
    """Fields that the type does not name are skipped unread, which is where the speed comes from."""

    def __init__(self, kind: type[_T]) -> None:
        self._decode = msgspec.json.Decoder(kind).decode

    def decode(self, data: bytes | str | msgspec.Raw) -> _T:
        """Raises `ValueError` for what is not JSON, or is of another shape."""
        try:
            return self._decode(data)
        except msgspec.ValidationError as error:
            raise ValueError(error) from None
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
        # Invalid UTF-8, a lone surrogate, NaN or a byte-order mark.
        text = data if isinstance(data, str) else bytes(data).decode("utf-8-sig", "replace")
        try:
            value = json.loads(text, strict=False, parse_constant=lambda _: None)
            return self._decode(storable(json.dumps(value, ensure_ascii=False)))
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(error) from None


_ANYTHING = Records(object)
_UNFIT = object()  # None will not do: a null can mean something other than an absent field
_fields = cache(msgspec.structs.fields)


class LenientRecords(Generic[_T]):
    """Gives up a field of an unexpected type rather than its whole record, so every field needs a default.

    Tools name their arguments freely, which makes such clashes usual.
    """

    def __init__(self, kind: type[_T]) -> None:
        self._kind = kind
        self._quick = msgspec.json.Decoder(kind).decode
        self._careful = Records(kind).decode

    def decode(self, data: bytes | str | msgspec.Raw) -> _T:
        """Raises `ValueError` for what is not JSON, or is of another shape altogether."""
        try:
            return self._quick(data)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
        try:
            kept = _pruned(_ANYTHING.decode(data), self._kind)
            if kept is _UNFIT:
                raise ValueError("a record of another shape")
            return self._careful(json.dumps(kept, separators=(",", ":")))
        except RecursionError as error:
            raise ValueError(error) from None

    def decode_or(self, data: bytes | str | msgspec.Raw, default: _T) -> _T:
        try:
            return self.decode(data)
        except ValueError:
            return default


def _pruned(value: object, kind: Any) -> object:
    """It leaves out the parts that do not fit the type, and returns `_UNFIT` if nothing fits."""
    for option in get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,):
        if isinstance(value, list) and get_origin(option) in (list, tuple):
            return [kept for each in value if (kept := _pruned(each, get_args(option)[0])) is not _UNFIT]
        if not isinstance(value, dict):
            continue
        if get_origin(option) is dict:
            kinds = dict.fromkeys(value, get_args(option)[1])
        elif isinstance(option, type) and issubclass(option, msgspec.Struct):
            kinds = {field.encode_name: field.type for field in _fields(option) if field.encode_name in value}
        else:
            continue
        return {name: kept for name in kinds if (kept := _pruned(value[name], kinds[name])) is not _UNFIT}
    try:
        return value if kind is msgspec.Raw else msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return _UNFIT
