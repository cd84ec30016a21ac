"""A compile cache that is damaged, or cannot be written, costs only time."""

import errno
import shutil
import subprocess
import sys
from types import ModuleType

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = """
from simstudy.numerics.compiled import compiled

@compiled
def scaled(x):
    return {factor} * x
"""


class Program:
    """A source file with one compiled function, and a cache of its own."""

    def __init__(self, folder):
        self.source = folder / "program.py"
        self.module = ModuleType("program")
        self.cache = folder / "cache"
        self.write(factor=3)

    def write(self, factor):
        self.source.write_text(SOURCE.format(factor=factor))

    def start(self):
        """The function as a new process would find it: not yet compiled or loaded."""
        exec(compile(self.source.read_text(), self.source, "exec"), vars(self.module))
        return self.module.scaled

    def files(self):
        return sorted(self.cache.rglob("*.nb?"))

    def is_cached(self):
        scaled = self.start()
        assert scaled(2) == 6
        return bool(scaled.stats.cache_hits)


@pytest.fixture
def program(tmp_path, monkeypatch):
    """A program that has run once."""
    program = Program(tmp_path)
    monkeypatch.setitem(sys.modules, "program", program.module)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(program.cache))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(program.cache))
    assert not program.is_cached()
    assert program.files()
    return program


def flipped(content):
    """One bit of every hundredth byte, which reaches the machine code too."""
    changed = bytearray(content)
    changed[100::100] = bytes(byte ^ 1 for byte in content[100::100])
    return changed


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "garbage": lambda content: b"not machine code" * 100,
    "flipped bits": flipped,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_replaced(program, damage):
    for path in program.files():
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert not program.is_cached()
    assert program.is_cached()


def test_damage_to_machine_code_alone_is_noticed(program):
    program.write(factor=0x12345678)
    program.start()(1)
    constant, wrong = (number.to_bytes(4, "little") for number in (0x12345678, 0x12345679))
    for path in program.files():
        path.write_bytes(path.read_bytes().replace(constant, wrong))
    assert program.start()(1) == 0x12345678


def test_a_missing_file_is_replaced(program):
    program.files()[0].unlink()
    assert not program.is_cached()
    assert program.is_cached()


def test_a_folder_in_place_of_a_file_is_left_alone(program):
    files = program.files()
    for path in files:
        path.unlink()
        path.mkdir()
    assert not program.is_cached()
    assert sorted(files[0].parent.iterdir()) == files


def test_files_for_other_argument_types_are_not_mistaken(program):
    assert program.start()(0.5) == 1.5
    one, other = program.cache.rglob("*.nbc")
    contents = one.read_bytes(), other.read_bytes()
    one.write_bytes(contents[1])
    other.write_bytes(contents[0])
    assert program.start()(0.5) == 1.5
    assert not program.is_cached()


def test_a_cache_that_becomes_unwritable_is_ignored(program):
    scaled = program.start()
    shutil.rmtree(program.cache)
    program.cache.touch()  # unlike permissions, this stops an administrator too
    assert scaled(2) == 6


def test_a_full_disk_leaves_no_outdated_code_in_use(program, monkeypatch):
    open_for_write = IndexDataCacheFile._open_for_write

    def no_room_for_code(self, path):
        if path.endswith(".nbc"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return open_for_write(self, path)

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", no_room_for_code)
    program.write(factor=50)
    assert program.start()(2) == 100
    assert program.start()(2) == 100


def test_another_process_uses_the_cache(program):
    code = "from program import scaled; assert scaled(2) == 6 and scaled.stats.cache_hits"
    subprocess.run([sys.executable, "-c", code], cwd=program.source.parent, check=True, timeout=200)
