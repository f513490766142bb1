"""Finds the callables that a line of the request names. It reads namespaces only, so it runs none of the program."""

from __future__ import annotations

import os
import re
import sys
from fnmatch import translate
from functools import cached_property, lru_cache
from types import FunctionType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    # Its dotted name, the module or class, the attribute, and that attribute's value.
    Target = tuple[str, Any, str, Any]

_LRU_CACHE = type(lru_cache(len))
_LIBRARY = os.path.dirname(os.__file__) + "/"


def functions_in(value: Any) -> list[FunctionType]:
    """The Python functions that run when the attribute is used."""
    kind = type(value)
    if kind in (staticmethod, classmethod):
        parts = [value.__func__]
    elif kind is property:
        parts = [value.fget, value.fset, value.fdel]
    else:
        parts = [value.func if kind is cached_property else value]
    return [part for part in parts if type(part) is FunctionType]


def names_of(name: str, module: ModuleType) -> list[str]:
    """The running script also goes by the name that it would be imported by."""
    if name != "__main__":
        return [name]
    spec, path = vars(module).get("__spec__"), vars(module).get("__file__")
    if spec:
        return [name, spec.name]
    return [name, os.path.splitext(os.path.basename(path))[0]] if path else [name]


def _is_standard(name: str, module: ModuleType) -> bool:
    path = vars(module).get("__file__") or ""
    return name in sys.builtin_module_names or (path.startswith(_LIBRARY) and "-packages/" not in path)


class Pattern:
    def __init__(self, line: str) -> None:
        self.line = line
        self._start = re.split(r"[*?[]", line)[0]
        self.matches = re.compile(translate(line)).match

    def may_match_in(self, scope: str) -> bool:
        scope += "."
        return self._start.startswith(scope) or (self._start != self.line and scope.startswith(self._start))

    def find(self, name: str, module: ModuleType) -> Iterator[Target]:
        for scope in filter(self.may_match_in, names_of(name, module)):
            if self._start == self.line:
                yield from self._look_up(module, self.line[len(scope) + 1 :].split("."))
            # Whoever writes "*.run" means their own code.
            elif "." in self._start or not _is_standard(name, module):
                yield from self._search(scope, module, name.partition(".")[0], set())

    def _look_up(self, owner: Any, path: list[str]) -> Iterator[Target]:
        for holder in owner.__mro__ if issubclass(type(owner), type) else [owner]:
            if path[0] in vars(holder):
                value = vars(holder)[path[0]]
                if len(path) == 1:
                    yield self.line, owner, path[0], value
                elif issubclass(type(value), (type, ModuleType)):
                    yield from self._look_up(value, path[1:])
                return

    def _search(self, scope: str, owner: Any, package: str, seen: set[int]) -> Iterator[Target]:
        """Leaves out what was imported from other packages."""
        seen.add(id(owner))
        for attribute, value in vars(owner).copy().items():
            name, is_class = f"{scope}.{attribute}", issubclass(type(value), type)
            parts = [value] if is_class or type(value) is _LRU_CACHE else functions_in(value)
            if not parts or str(getattr(parts[0], "__module__", "")).partition(".")[0] != package:
                continue
            if not is_class:
                if self.matches(name) and not str(attribute).startswith("__annotate"):
                    yield name, owner, attribute, value
            elif id(value) not in seen and self.may_match_in(name):
                yield from self._search(name, value, package, seen)
