"""Where the shipped data and the user's caches live."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds conf/, kernels/ and slurm/ inside the package; a checkout holds them beside it.
_DATA = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent

CONF = _DATA / "conf"
KERNELS = _DATA / "kernels"
SLURM = _DATA / "slurm"
INCLUDE = KERNELS / "include"


def cache_dir(kind: str) -> Path:
    """This machine's folder for one kind of cached file. Deleting it loses only time."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("ACTA_CACHE_DIR") or home / "acta").absolute() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
