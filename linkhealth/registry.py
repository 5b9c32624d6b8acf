"""Finds the probes, record formats and kinds of catalogue that this package and others declare."""

from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Generic, TypeVar

from linkhealth.errors import UsageError

T = TypeVar("T")


class Registry(Generic[T]):
    """The module-level instances of one class in the modules of a package, and those of an entry point group.

    An entry point names an instance, or a module of them. Nothing is imported until the registry is first iterated.
    Items are sorted by their `priority` attribute, if they have one, highest first; at a tie, plug-ins come first.
    """

    def __init__(self, kind: type[T], package: str, group: str) -> None:
        self._kind = kind
        self._package = package
        self._group = group

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    @cached_property
    def _items(self) -> list[T]:
        modules = iter_modules(import_module(self._package).__path__, f"{self._package}.")
        built_in = [item for module in modules for item in self._declared_in(import_module(module.name))]
        distinct = {id(item): item for item in (*self._plug_ins(), *built_in)}  # a module may import another's item
        return sorted(distinct.values(), key=lambda item: -getattr(item, "priority", 0))

    def _plug_ins(self) -> Iterator[T]:
        from importlib.metadata import entry_points  # slow to import

        for entry_point in sorted(entry_points(group=self._group), key=lambda entry_point: entry_point.name):
            plug_in = f"The plug-in {entry_point.name} ({entry_point.value})"
            try:
                items = self._declared_in(entry_point.load())
            except Exception as error:
                raise UsageError(f"{plug_in} cannot be loaded: {error!r}. Repair or uninstall it.") from error
            if not items:
                raise UsageError(f"{plug_in} declares no {self._kind.__name__}. Repair or uninstall it.")
            yield from items

    def _declared_in(self, loaded: object) -> list[T]:
        values = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
        return [value for value in values if isinstance(value, self._kind)]
