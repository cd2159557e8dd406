"""A virtual environment for each peer whose requirements would clash with the project's."""

import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

ENVIRONMENTS = Path(__file__).parent / ".environments"


def peer_python(name: str, *installs: Sequence[str]) -> Path:
    """The interpreter of the peer's environment, which is made on first use.

    Each of `installs` is the arguments of one `pip install`. Changing them makes it anew.
    """
    folder = ENVIRONMENTS / name
    python, record = folder / "bin" / "python", folder / "installed.txt"
    wanted = "\n".join(" ".join(arguments) for arguments in installs)
    ENVIRONMENTS.mkdir(exist_ok=True)
    with FileLock(ENVIRONMENTS / f"{name}.lock"):
        if not record.exists() or record.read_text() != wanted:
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            for arguments in installs:
                subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
            record.write_text(wanted)
    return python
