"""The data files that a scenario names. Each is read once, however many conditions name it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from simstudy.common.errors import InputError, SettingError
from simstudy.numerics.sharing import Shared
from simstudy.scenario.files import BACKSLASHES
from simstudy.scenario.settings import TableSettings
from simstudy.scorefiles.layout import Layout, ReadOptions
from simstudy.user_code.modules import text_digest
lazy from simstudy.scorefiles.item_table import read_items
lazy from simstudy.scorefiles.reading import read_design


class NamedFiles:
    """Its methods return a file's numbers, and a digest of them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.shared = Shared()
        self.notes: list[str] = []

    def items(
        self, file: str, test: str, parameterisation: str, model: str | None
    ) -> tuple[dict[str, tuple[Any, ...]], str]:
        return self._once(f"{test}.file", self._items, file, test, parameterisation, model)

    def table(self, table: TableSettings, design: str, internal: bool) -> tuple[TableSettings, str]:
        return self._once("table.files", self._table, table, design, internal)

    def _once[T](self, key: str, read: Callable[..., T], *arguments: Any) -> tuple[T, str]:
        try:
            numbers = self.shared(arguments, lambda: read(*arguments))
        except InputError as error:
            raise SettingError(key, str(error)) from None
        contents = numbers.counts if isinstance(numbers, TableSettings) else numbers
        return numbers, text_digest(repr(contents))

    def _path(self, file: str) -> Path:
        if any(escape in file for escape in "\b\t\n\f\r"):  # as from "data\new.csv"
            raise InputError(f"{file!r} is not a file's name. {BACKSLASHES}")
        return self.folder / file

    def _items(
        self, file: str, test: str, parameterisation: str, model: str | None
    ) -> dict[str, tuple[Any, ...]]:
        """Its columns, under the names of the settings that they stand for."""
        table = read_items(self._path(file), test, parameterisation, model)
        columns: dict[str, tuple[Any, ...]] = {}
        if table.a is not None:
            columns["a"] = tuple(table.a.tolist())
        if table.models:
            columns["thresholds"] = tuple(tuple(each.tolist()) for each in table.thresholds)
            columns["model"] = tuple(table.models)
        else:
            columns["b"] = tuple(each.item() for each in table.thresholds)
        if table.c is not None:
            columns["c"] = tuple(table.c.tolist())
        return columns

    def _table(self, table: TableSettings, design: str, internal: bool) -> TableSettings:

        if table.counts:
            raise InputError("give files or counts, not both")
        layout = ReadOptions(**{name: getattr(table, name) for name in Layout.model_fields})
        paths = [self._path(file) for file in table.files or ()]
        data = read_design(design, paths, layout, internal=internal)
        if not data.has_scores:
            raise InputError("these are item parameters; name them as x.file and y.file")
        self.notes += data.notes
        counts = [sample.table[0].squeeze().tolist() for sample in data.samples]
        ranges = {
            f"range_{variable}": (scale.low, scale.high, scale.step)
            for variable, scale in data.scales.items()
        }
        return TableSettings.model_validate(
            {"counts": counts, "presmooth": table.presmooth, **ranges}
        )
