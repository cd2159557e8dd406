#!/usr/bin/env python3
"""Run `scoring ARGS`, or the tests with `test`, in a .venv that is made on first use."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
# A digest of the files that the last complete install read. When they change, it is repeated.
STAMP = VENV / "installed"
# On Linux, PyPI's PyTorch brings several gigabytes of CUDA that nothing here uses.
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def main(arguments: "list[str]") -> None:
    if os.name != "posix":
        sys.exit("scoring needs Linux or macOS. On Windows, use WSL.")
    if not is_supported(sys.version_info[:2]):
        sys.exit(
            f"scoring needs Python 3.11 to 3.14, and this is {sys.version.split()[0]}."
            " Run this with one of those, as in `python3.13 run.py`."
        )
    try:
        install()
    except subprocess.CalledProcessError:
        sys.exit("The install failed, for the reason above. Mend that and run this again.")
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        # Reordered, the files with one long test would come last, and leave a core idle.
        sharing = ["--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"]
        command = ["-m", "pytest", *sharing, *arguments[1:]]
    else:
        command = ["-P", "-m", "scoring", *arguments]
        # Advice then says `python3 run.py down`, since `scoring` is not on the PATH.
        os.environ["SCORING_COMMAND"] = f"{Path(sys.executable).name} {sys.argv[0]}"
    os.execv(PYTHON, [str(PYTHON), *command])


def is_supported(python: "tuple[int, int]") -> bool:
    return (3, 11) <= python <= (3, 14)


def install() -> None:
    import fcntl

    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(recipe + bytes(ROOT)).hexdigest()
    # Commands that are started together take turns, so that only the first installs.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == digest:
            return
        print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
        if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
            run(sys.executable, "-m", "venv", "--clear", str(VENV))
        pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
        # Where that index cannot be reached, pip falls back on the usual one, and at once.
        run(*pip, "--no-deps", "--retries=0", f"--extra-index-url={TORCH_CPU_INDEX}", "torch")
        run(*pip, "--editable", ".[dev]")
        STAMP.write_text(digest)


def run(*command: str) -> None:
    # Standard output stays clean for `psql "$(python3 run.py url)"`.
    subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
