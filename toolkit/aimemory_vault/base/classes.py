"""`dataclass`, at a third of the cost when its module is imported. A command defines dozens.

The standard one compiles three methods for each class, and derives a docstring. These share two, and get
their `__init__` when it is first called.
"""

import dataclasses
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any


def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in dataclasses.fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _eq(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    names = [field.name for field in dataclasses.fields(self) if field.compare]
    return [getattr(self, name) for name in names] == [getattr(other, name) for name in names]


def _init(self: Any, *args: object, **named: object) -> None:
    cls: Any = type(self)
    fields = [(field.name, field.type, copy(field)) for field in dataclasses.fields(cls)]
    twin: Any = dataclasses.make_dataclass("_", fields, namespace={"__doc__": "_"}, repr=False, eq=False)
    cls.__init__ = twin.__init__
    cls.__init__(self, *args, **named)


if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
else:

    def dataclass(cls=None, *, eq=True, frozen=False, kw_only=False):
        if cls is None:
            return partial(dataclass, eq=eq, frozen=frozen, kw_only=kw_only)
        cls.__doc__, cls.__repr__ = cls.__doc__ or cls.__name__, _repr
        if frozen:  # it may be a key, which must compare quickly
            return dataclasses.dataclass(cls, repr=False, frozen=True)
        cls.__init__ = _init
        if eq:
            cls.__eq__, cls.__hash__ = _eq, None
        return dataclasses.dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only)
