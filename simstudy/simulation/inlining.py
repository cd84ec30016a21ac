"""Replacing the files that settings name by their numbers, so that the settings stand alone."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from simstudy.errors import InputError, SettingError
from simstudy.numerics.sharing import Shared
from simstudy.scorefiles.layout import Layout
from simstudy.simulation.settings import Form, ItemDefaults, Settings, Table


class Inliner:
    """Reads each file once, however many conditions name it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.shared = folder, Shared()
        self.notes: list[str] = []

    def __call__(self, settings: Settings) -> Settings:
        changes: dict[str, Any] = {}
        if settings.kind == "table" and settings.table.files:
            changes["table"] = self._once(
                "table.files", self._table, settings.table, settings.design, settings.internal
            )
        for name, test in settings.tests.items():
            if test.file:
                changes[name] = self._once(f"{name}.file", self._items, name, test, settings.items)
        return settings.model_copy(update=changes)

    def _once(self, key: str, read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self.shared(arguments, lambda: read(*arguments))
        except InputError as error:
            raise SettingError(key, str(error)) from None

    def _items(self, label: str, test: Form, shared: ItemDefaults) -> Form:
        from simstudy.scorefiles.item_table import read_items  # imports pandas

        columns = read_items(self.folder / str(test.file), label, shared.parameterisation)
        if twice := [name for name in columns if getattr(test, name) is not None]:
            raise InputError(f"{twice[0]} is set both in the file and beside it; keep one")
        listed = {name: tuple(values.tolist()) for name, values in columns.items()}
        # What neither the file nor the scenario gives is not drawn at random.
        plain = {
            k: v
            for k, v in {"a": 1.0, "c": 0.0}.items()
            if getattr(test, k) is getattr(shared, k) is None
        }
        return test.model_copy(update={"file": None, **plain, **listed})

    def _table(self, table: Table, design: str, internal: bool) -> Table:
        from simstudy.scorefiles.reading import read_design

        if table.counts:
            raise InputError("give files or counts, not both")
        layout = Layout(**{name: getattr(table, name) for name in Layout.model_fields})
        paths = [self.folder / file for file in table.files or ()]
        data = read_design(design, paths, layout, internal=internal)
        self.notes += data.notes
        counts = [g.sample.table[0].squeeze().tolist() for g in data.groups.values()]
        ranges = {f"range_{name}": (s.low, s.high, s.step) for name, s in data.scales.items()}
        return Table.model_validate({"counts": counts, "presmooth": table.presmooth, **ranges})
