"""The columns of each data set, and their encoding as Parquet."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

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
_MEASURED = {"equated", "asee", "asee_mod", "value", "se"}  # too varied to gain from compression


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


def notes(file: Any) -> dict[str, Any]:
    """What `encode` put in the footer of a file, given its path."""
    found: dict[str, Any] = json.loads(pq.read_metadata(file).metadata[_NOTES])
    return found


def trimmed(content: bytes, wanted: range) -> bytes:
    """A file with only the wanted replications."""
    table = pq.read_table(pa.BufferReader(content))
    replication = table["replication"].to_numpy()
    kept = {
        kind: {text: [r for r in numbers if r in wanted] for text, numbers in listed.items()}
        for kind, listed in notes(pa.BufferReader(content)).items()
    }
    return _parquet(table.filter((replication >= wanted.start) & (replication < wanted.stop)), kept)
