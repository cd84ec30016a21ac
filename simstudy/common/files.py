"""Reading and writing whole files."""

import errno
import os
import re
import uuid
from pathlib import Path

lazy from charset_normalizer import from_bytes

from simstudy.common.errors import InputError, SimstudyError

TEMPORARY = ".*.tmp"  # pandas, DuckDB and R's arrow all pass over such names
_LONGEST_SLUG = 60


def write_atomically(path: Path, content: bytes | str, replacing: Path | None = None) -> None:
    """A crash or a full disk leaves the old file or the new, never a stub.

    A file of another name that this one is `replacing` goes first, so the two never coexist.
    """
    if isinstance(content, str):
        content = content.encode()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if replacing:
                replacing.unlink()
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from None


def read_text(path: Path, largest: int) -> str:
    """A file saved as UTF-8, UTF-16 or Windows-1252, of at most `largest` bytes."""
    content = read_bytes(path, largest)
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8.")
    return str(decoded)


def read_bytes(path: Path, largest: int) -> bytes:
    """A file of at most `largest` bytes."""
    try:
        if path.stat().st_size > largest:
            raise InputError(f"{path} is larger than the limit of {largest / 1e6:,.0f} MB.")
        with path.open("rb") as file:
            if path.is_file():
                return file.read()
            return file.read(largest)  # a pipe or device has no size, and may never end
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def cannot_write(path: Path, error: OSError) -> SimstudyError:
    """An error to raise, with the remedy that suits the cause."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Free some space or choose another place"
    elif isinstance(error, PermissionError) and path.is_file():
        remedy = "Close it if it is open in another program, such as Excel, or choose another place"
    else:
        remedy = "Choose a place where you can write"
    return SimstudyError(
        f"Cannot write {path}: {error.strerror}. What was already stored is intact. {remedy}, "
        "then repeat the command."
    )


def slug(text: str) -> str:
    """Any text as one harmless file name."""
    harmless = re.sub(r"[^\w.-]+", "-", text)
    return harmless[:_LONGEST_SLUG].strip(".-") or "unnamed"
