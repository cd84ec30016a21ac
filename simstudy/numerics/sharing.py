"""Work that several methods would otherwise each repeat."""

from collections.abc import Callable, Hashable
from typing import Any


class Shared:
    """Calls `make` the first time that a key is asked for, and remembers the answer."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}

    def __call__[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def clear(self) -> None:
        self._made.clear()
