"""Turn steps and items into bytes, with references for what the workers have already."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from io import BytesIO
from typing import Any, NamedTuple, NoReturn

import cloudpickle


@dataclass(frozen=True, eq=False)
class Remote:
    """What the client has of a held value."""

    future: Any
    worker: str | None = None  # that made it, if only one has it

    @property
    def value(self) -> NoReturn:
        raise RuntimeError("a held value is on the cluster, where only a step can use it")


class Packed(NamedTuple):
    data: bytes
    needs: list[Remote]  # whose values `unpack` must be given


def pack(value: object, shared: Mapping[int, Remote]) -> Packed:
    """`shared` is by the identity of the objects that are referred to."""
    packer = _Packer(data := BytesIO(), shared)
    packer.dump(value)
    return Packed(data.getvalue(), packer.needs)


def unpack(data: bytes, needs: Sequence[Any]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, reference: tuple[int, bool]) -> Any:
            place, is_held = reference
            return needs[place] if is_held else needs[place].value

    return Unpacker(BytesIO(data)).load()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: BytesIO, shared: Mapping[int, Remote]) -> None:
        super().__init__(file)
        self._shared = shared
        self.needs: list[Remote] = []

    def persistent_id(self, value: object) -> tuple[int, bool] | None:
        remote = value if isinstance(value, Remote) else self._shared.get(id(value))
        if remote is None:
            return None
        self.needs.append(remote)
        return len(self.needs) - 1, remote is value

    def reducer_override(self, value: Any) -> Any:
        """Cached properties are left behind: they are large, or sessions that cannot be sent."""
        kind: Any = type(value)
        if hasattr(kind, "enable_caching"):  # Numba would send a kernel's code, to be compiled anew
            return value.__qualname__
        cached = _cached_properties(kind)
        if cached and not cached.isdisjoint(vars(value)):
            make, arguments, state, *rest = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
            if isinstance(state, dict):
                state = {name: part for name, part in state.items() if name not in cached}
            return make, arguments, state, *rest
        return super().reducer_override(value)


@cache
def _cached_properties(kind: Any) -> frozenset[str]:
    members = (member for base in kind.__mro__ for member in vars(base).items())
    return frozenset(name for name, member in members if isinstance(member, cached_property))
