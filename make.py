"""The project's chores, on any system: python make.py thesis|test|slow|wheel|bench

Each installs what it needs into .venv.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs", "tests")
BENCHMARKS = ("thesis", "peers", "item_response", "commands", "scale", "wide", "memory", "forecast")
# Editors and mypy cannot follow the import hook of an editable install, but do read a .pth file.
SHOW_EDITORS_THE_SOURCE = (
    "import pathlib, sys, sysconfig; "
    "pathlib.Path(sysconfig.get_path('purelib'), 'simstudy-source.pth').write_text(sys.argv[1])"
)


def thesis() -> None:
    install()
    call("simstudy", "run", "thesis")
    call("python", "analysis/thesis_comparison.py", "runs/thesis")


def test() -> None:
    install("dev")
    call("ruff", "check", ".")
    call("ruff", "format", "--check", ".")
    call("mypy")
    call("lint-imports")
    call("pytest", "-q", "-n", "2", "--dist", "worksteal", "-m", "not slow")


def slow() -> None:
    """The further cases, which would take `test` past ten minutes."""
    install("dev")
    call("pytest", "-q", "-n", "2", "-m", "slow")


def wheel() -> None:
    """Install the wheel with no extras, away from the checkout, and run a study on two workers."""
    with tempfile.TemporaryDirectory() as scratch:
        away = {"venv": Path(scratch, "venv"), "folder": Path(scratch)}
        subprocess.run([sys.executable, "-m", "venv", away["venv"]], check=True)
        source = shutil.copytree(ROOT, Path(scratch, "source"), ignore=NOT_SOURCE)
        call("pip", "wheel", "-q", "--no-deps", source, **away)
        call("pip", "install", "-q", "--no-compile", *Path(scratch).glob("*.whl"), **away)
        study = ("run", "quickstart", "--replications", "200", "--jobs", "2")
        # With an empty PATH there is no pgrep, as in a slim container.
        options = {"env": os.environ | {"PATH": scratch}, "stderr": subprocess.PIPE, "timeout": 300}
        said = call("simstudy", *study, **away, **options).stderr.decode(errors="replace")
        if "is complete" not in said or "Traceback" in said or "Warning" in said:
            sys.exit(f"The run did not end cleanly:\n{said}")


def bench() -> None:
    install("bench")
    for name in BENCHMARKS:
        call("python", f"benchmarks/{name}.py")


def install(extra: str = "") -> None:
    """Unless that has been done since pyproject.toml last changed."""
    stamp = VENV / f"{extra or 'base'}-installed"
    if stamp.exists() and stamp.stat().st_mtime > (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not (VENV / "pyvenv.cfg").exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    call("python", "-m", "pip", "install", "-q", "-e", f".[{extra}]" if extra else ".")
    call("python", "-c", SHOW_EDITORS_THE_SOURCE, ROOT)
    stamp.touch()


def call(program, *arguments, venv=VENV, folder=ROOT, **options):
    """Run one of a virtual environment's programs, and stop if it fails."""
    print(program, *arguments, flush=True)
    path = venv / ("Scripts" if sys.platform == "win32" else "bin") / program
    done = subprocess.run([path, *arguments], cwd=folder, **options)
    if done.returncode:
        sys.exit(done.stderr.decode(errors="replace") if done.stderr else done.returncode)
    return done


if __name__ == "__main__":
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("simstudy needs Python 3.15 or later: try make PYTHON=python3.15, or py -3.15")
    chores = {chore.__name__: chore for chore in (thesis, test, slow, wheel, bench)}
    if len(sys.argv) != 2 or sys.argv[1] not in chores:
        sys.exit(__doc__)
    chores[sys.argv[1]]()
