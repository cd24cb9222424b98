"""A description's compiler flags."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from acta_ray.errors import UsageError

_TARGET = "the target follows the GPU; remove it, and set gpu="
_HIDDEN = "that header would escape the cache key; #include it in the source"
_REFUSED = {
    "-arch": _TARGET,
    "--gpu-architecture": _TARGET,
    "-gencode": _TARGET,
    "-include": _HIDDEN,
    "--pre-include": _HIDDEN,
}
# NVRTC behaves as if it had these, and refuses them.
_NVCC_HABITS = ("-O2", "-O3", "--expt-relaxed-constexpr")


def split_flags(flags: Sequence[str], where: str) -> tuple[tuple[str, ...], list[Path]]:
    """The flags as NVRTC takes them, and apart, the include folders that they name."""
    try:
        words = iter([word for flag in flags for word in shlex.split(flag)])
    except ValueError as error:
        raise UsageError(f"{where}: {error}; quote as a shell would") from None
    kept, folders = [], []
    for word in words:
        if word in ("-I", "-D", "-U"):
            word += next(words, "")
        elif word in ("-Xptxas", "-maxrregcount", "--maxrregcount", "-std", "--std"):
            word += "=" + next(words, "")
        if mend := _REFUSED.get(word.partition("=")[0]):
            raise UsageError(f"{where}: {word}: {mend}")
        if word.startswith(("-I", "--include-path=")):
            folders.append(Path(word.removeprefix("-I").removeprefix("--include-path=")))
        elif word not in _NVCC_HABITS:
            kept.append(word)
    return tuple(kept), folders
