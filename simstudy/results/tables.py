"""The columns of each data set, and their encoding as Parquet."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.numerics.arrays import Ints
from simstudy.results.manifest import Level

if TYPE_CHECKING:
    import pandas as pd

_TYPES = {"bool": pa.bool_(), "int": pa.int64(), "float": pa.float64(), "str": pa.string()}
_NOTES = b"simstudy"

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
}
CHECKS = "checks/"  # under which shards keep a few replications that they all compute
COLUMNS |= {CHECKS + name: COLUMNS[name] for name in ("results", "quantities")}
_MEASURED = {"equated", "asee", "asee_mod", "value", "se"}  # too varied to gain from compression

Notes: TypeAlias = dict[str, dict[str, list[int]]]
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
    """One file of a data set. NaN is stored as null; `notes` go in the footer."""
    first = next(iter(columns.values()))
    zeros = np.zeros(len(first.codes if isinstance(first, Labels) else first), dtype=np.int32)
    given = {name: Labels(zeros, [value]) for name, value in constants.items()} | dict(columns)
    kinds = dict(factors) | COLUMNS[data_set]
    return _parquet(pa.table({name: _array(given[name], kinds[name]) for name in kinds}), notes)


def _array(column: Any, kind: str) -> Any:
    if not isinstance(column, Labels):
        return pa.array(column, _TYPES[kind], from_pandas=True)
    coded = pa.DictionaryArray.from_arrays(column.codes, pa.array(column.values, _TYPES[kind]))
    return coded if kind == "str" else coded.dictionary_decode()


def _parquet(table: Any, notes: Mapping[str, Any] | None) -> bytes:
    sink, repetitive = (
        pa.BufferOutputStream(),
        [c for c in table.column_names if c not in _MEASURED],
    )
    with pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=repetitive,
        compression=dict.fromkeys(repetitive, "snappy"),
        write_statistics=["replication"] if "replication" in repetitive else False,
        write_page_checksum=True,
        store_schema=False,  # so that labels read back as plain text
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_NOTES: json.dumps(notes or {})})
    return bytes(sink.getvalue())


def decode(content: bytes, columns: Sequence[str]) -> dict[str, Any]:
    """Columns as numpy arrays, with NaN for null, or as `Labels` if they are text."""
    text = [name for name in columns if any(c.get(name) == "str" for c in COLUMNS.values())]
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=text)
    table, decoded = file.read(list(columns), use_threads=False).unify_dictionaries(), {}
    for name in columns:
        column = table[name]
        if name in text:
            column = column.combine_chunks()
            decoded[name] = Labels(column.indices.to_numpy(), column.dictionary.to_pylist())
        else:
            decoded[name] = column.to_numpy()
    return decoded


def frame(content: bytes) -> "pd.DataFrame":
    table: pd.DataFrame = pq.read_table(pa.BufferReader(content)).to_pandas()
    return table


def notes(content: bytes) -> Notes:
    """What `encode` put in the footer."""
    return _notes(pq.read_metadata(pa.BufferReader(content)))


def _notes(footer: Any) -> Notes:
    found: Notes = json.loads(footer.metadata[_NOTES])
    return found


def heading(source: Path | bytes) -> tuple[dict[str, Level] | None, Notes]:
    """A file's factors and method, unless it has no rows; and its notes."""
    with pq.ParquetFile(source if isinstance(source, Path) else pa.BufferReader(source)) as file:
        footer, names = file.metadata, file.schema_arrow.names
        if not footer.num_rows:
            return None, _notes(footer)
        own = {name for columns in COLUMNS.values() for name in columns} - {"method"}
        labels = [name for name in names if name not in own]
        if not labels:
            return {}, _notes(footer)
        first = next(file.iter_batches(batch_size=1, columns=labels, use_threads=False))
        return first.to_pylist()[0], _notes(footer)


def rows(content: bytes, data_set: str, replications: Collection[int]) -> dict[str, Any]:
    """The data set's own columns as numpy arrays, for some replications if it has them."""
    names = [name for name in COLUMNS[data_set] if name != "method"]
    table = _table(content, names)
    if "replication" in names:
        table = table.filter(_is_among(table, replications))
    kinds = {"str": object, "int": int, "float": float}
    return {n: np.array(table[n].to_pylist(), kinds[COLUMNS[data_set][n]]) for n in names}


def is_blank(content: bytes) -> bool:
    """Whether a file has no equated score."""
    column = _table(content, ["equated"])["equated"]
    return bool(column.null_count == len(column))


def same(one: bytes, other: bytes) -> bool:
    return bool(notes(one) == notes(other) and _table(one).equals(_table(other)))


def trimmed(content: bytes, wanted: range) -> bytes:
    """A file with only the wanted replications."""
    table = _table(content)
    kept = _notes_on(notes(content), wanted)
    return _parquet(table.filter(_is_among(table, wanted)), kept)


def spliced(content: bytes, redone: bytes, replications: Collection[int]) -> bytes:
    """A file with some replications' rows taken from another."""
    old, new, taken = _table(content), _table(redone), set(replications)
    parts = old.filter(~_is_among(old, taken)), new.filter(_is_among(new, taken))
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
    kept: Notes = {kind: {} for kind in every}
    for kind, listed in every.items():
        for text, numbers in listed.items():
            if chosen := [number for number in numbers if number in replications]:
                kept[kind][text] = chosen
    return kept
