"""A configuration: one value for each parameter."""

from typing import Any, NoReturn

Value = int | float | bool | str


class Config(dict[str, Value]):
    """A frozen, hashable dict, so that it can be a key and still prints and dumps as a dict."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:  # type: ignore[override]
        try:
            return self._hash
        except AttributeError:
            self._hash = hash(frozenset(self.items()))
            return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Config, (dict(self),)

    def label(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.items())

    def _frozen(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a configuration cannot be changed; copy it with dict(config)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _frozen
