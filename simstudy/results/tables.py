"""The columns of each data set, and their encoding as Parquet."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
lazy import pandas as pd

from simstudy.numerics.arrays import Ints
from simstudy.results.manifest import Level

_TYPES = {"bool": pa.bool_(), "int": pa.int64(), "float": pa.float64(), "str": pa.string()}
_NUMPY_TYPES = {"int": int, "float": float, "str": object}
_NOTES = b"simstudy"  # the key of a file's notes in its footer

COLUMNS = {  # after the grid factors
    "results": {
        "method": "str",
        "replication": "int",
        "score": "float",
        "equated": "float",
        "asee": "float",
        "asee_mod": "float",
        "status": "str",
    },
    "quantities": {
        "method": "str",
        "replication": "int",
        "quantity": "str",
        "value": "float",
        "se": "float",
    },
    "truth": {"method": "str", "score": "float", "equated": "float"},
    "populations": {"form": "str", "score": "float", "probability": "float", "criterion": "float"},
    "items": {"test": "str", "item": "int", "a": "float", "b": "float", "c": "float"},
    "thresholds": {"test": "str", "item": "int", "model": "str", "category": "int", "b": "float"},
    "true_scores": {"score": "float", "criterion": "float"},
}
CHECKS = "checks/"  # under which shards keep a few replications that they all compute
COLUMNS |= {CHECKS + name: COLUMNS[name] for name in ("results", "quantities")}
_MEASURED = {"equated", "asee", "asee_mod", "value", "se"}  # too varied to gain from compression
_NOT_LABELS = {name for columns in COLUMNS.values() for name in columns} - {"method"}

type Notes = dict[str, dict[str, list[int]]]
"""A file's "statuses" other than ok and its "errors", each with the replications that have it."""
NEEDS_EXAMINEES = "needs examinees"  # a truth's note: the method refused the expected counts


class Labels(NamedTuple):
    """A column with few different values, given as codes into a list of them."""

    codes: Ints
    values: Sequence[Level]


def encode(
    data_set: str,
    factors: Mapping[str, str],
    constants: Mapping[str, Level],
    columns: Mapping[str, Any],
    notes: Mapping[str, Any] | None = None,
) -> bytes:
    """One file of a data set. NaN is stored as null.

    `factors` gives each factor's type. `constants` are the same in every row: the levels, and any
    method. `columns` are the rest, as arrays or `Labels`. `notes` go in the footer.
    """
    first = next(iter(columns.values()))
    if isinstance(first, Labels):
        first = first.codes
    zeros = np.zeros(len(first), dtype=np.int32)
    given = {name: Labels(zeros, [value]) for name, value in constants.items()} | dict(columns)
    kinds = dict(factors) | COLUMNS[data_set]
    arrays = {name: _array(given[name], kind) for name, kind in kinds.items()}
    return _parquet(pa.table(arrays), notes)


def _array(column: Any, kind: str) -> Any:
    if not isinstance(column, Labels):
        return pa.array(column, _TYPES[kind], from_pandas=True)
    coded = pa.DictionaryArray.from_arrays(column.codes, pa.array(column.values, _TYPES[kind]))
    if kind == "str":
        return coded
    return coded.dictionary_decode()


def _parquet(table: Any, notes: Mapping[str, Any] | None) -> bytes:
    sink = pa.BufferOutputStream()
    repetitive = [name for name in table.column_names if name not in _MEASURED]
    with_statistics = ["replication"] if "replication" in repetitive else False
    with pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=repetitive,
        compression=dict.fromkeys(repetitive, "snappy"),
        write_statistics=with_statistics,
        write_page_checksum=True,
        store_schema=False,  # so that labels read back as plain text
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_NOTES: json.dumps(notes or {})})
    return bytes(sink.getvalue())


def decode(content: bytes, columns: Sequence[str]) -> dict[str, Any]:
    """Columns as numpy arrays, with NaN for null, or as `Labels` if they are text."""
    text = [name for name in columns if _is_text(name)]
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=text)
    table = file.read(list(columns), use_threads=False).unify_dictionaries()
    decoded = {}
    for name in columns:
        column = table[name]
        if name in text:
            column = column.combine_chunks()
            decoded[name] = Labels(column.indices.to_numpy(), column.dictionary.to_pylist())
        else:
            decoded[name] = column.to_numpy()
    return decoded


def _is_text(name: str) -> bool:
    return any(kinds.get(name) == "str" for kinds in COLUMNS.values())


def frame(content: bytes) -> pd.DataFrame:
    table: pd.DataFrame = pq.read_table(pa.BufferReader(content)).to_pandas()
    return table


def notes(content: bytes) -> Notes:
    """What `encode` put in the footer."""
    return _notes(pq.read_metadata(pa.BufferReader(content)))


def _notes(footer: Any) -> Notes:
    stored: Notes = json.loads(footer.metadata[_NOTES])
    return stored


def heading(source: Path | bytes) -> tuple[dict[str, Level] | None, Notes]:
    """A file's factors and method, unless it has no rows; and its notes."""
    readable = source if isinstance(source, Path) else pa.BufferReader(source)
    with pq.ParquetFile(readable) as file:
        footer = file.metadata
        labels = [name for name in file.schema_arrow.names if name not in _NOT_LABELS]
        if not footer.num_rows:
            return None, _notes(footer)
        if not labels:
            return {}, _notes(footer)
        first = next(file.iter_batches(batch_size=1, columns=labels, use_threads=False))
        return first.to_pylist()[0], _notes(footer)


def rows(content: bytes, data_set: str, replications: Collection[int]) -> dict[str, Any]:
    """The data set's own columns as numpy arrays, for some replications if it has them."""
    kinds = {name: kind for name, kind in COLUMNS[data_set].items() if name != "method"}
    table = _table(content, list(kinds))
    if "replication" in kinds:
        table = table.filter(_is_among(table, replications))
    return {
        name: np.array(table[name].to_pylist(), _NUMPY_TYPES[kind]) for name, kind in kinds.items()
    }


def is_blank(content: bytes) -> bool:
    """Whether a file has no equated score."""
    column = _table(content, ["equated"])["equated"]
    return bool(column.null_count == len(column))


def same(first: bytes, second: bytes) -> bool:
    """Whether two files have the same rows and notes, however they are encoded."""
    return bool(notes(first) == notes(second) and _table(first).equals(_table(second)))


def trimmed(content: bytes, wanted: range) -> bytes:
    """A file with only the wanted replications."""
    table = _table(content)
    kept = _notes_on(notes(content), wanted)
    return _parquet(table.filter(_is_among(table, wanted)), kept)


def spliced(content: bytes, redone: bytes, replications: Collection[int]) -> bytes:
    """A file with some replications' rows taken from another."""
    old = _table(content)
    new = _table(redone)
    taken = set(replications)
    parts = [old.filter(~_is_among(old, taken)), new.filter(_is_among(new, taken))]
    table = pa.concat_tables(parts).sort_by("replication")  # the sort is stable
    joined = _notes_on(notes(redone), taken)
    for kind, listed in notes(content).items():
        for text, numbers in listed.items():
            if kept := [number for number in numbers if number not in taken]:
                joined[kind][text] = sorted(joined[kind].get(text, []) + kept)
    return _parquet(table, joined)


def _table(content: bytes, columns: list[str] | None = None) -> Any:
    return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)


def _is_among(table: Any, replications: Collection[int]) -> Any:
    return np.isin(table["replication"].to_numpy(), list(replications))


def _notes_on(every: Notes, replications: Collection[int]) -> Notes:
    """What the notes say of some replications."""
    kept: Notes = {kind: {} for kind in every}
    for kind, listed in every.items():
        for text, numbers in listed.items():
            if chosen := [number for number in numbers if number in replications]:
                kept[kind][text] = chosen
    return kept
