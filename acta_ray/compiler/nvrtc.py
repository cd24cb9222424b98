"""Builds CUBINs with CuPy's NVRTC, which needs no GPU and no driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from acta_ray.cache import cached
from acta_ray.compiler.binary import Binary, read_constant, read_entry
from acta_ray.errors import SweepError, UsageError
from acta_ray.paths import INCLUDE
from acta_ray.records.outcome import Failure, Status
from acta_ray.spec.kernel import Kernel
from acta_ray.spec.plan import Unit
from acta_ray.spec.snapshot import Snapshot, cuda_files

CACHE_LAYOUT = 1
MAX_LOG_CHARS = 4000
PRELUDE = "parameters"
"""The file name under which the compiler reports on the prelude."""


@dataclass(frozen=True)
class Code:
    """A source with its headers and flags."""

    source: Path
    files: Snapshot
    flags: tuple[str, ...] = ()
    origin: str = ""

    @classmethod
    def of(cls, kernel: Kernel) -> "Code":
        return cls(kernel.source, kernel.files, kernel.flags, kernel.origin)

    @classmethod
    def shipped(cls, source: Path) -> "Code":
        """One of acta's own sources."""
        return cls(source, cuda_files(source, source.read_bytes(), [INCLUDE]))

    def include_dirs(self) -> list[Path]:
        return [self.files.mirror(folder) for folder in self.files.folders]

    def original_paths(self, message: str) -> str:
        return message.replace(str(self.files.root()), "")


@cache
def toolchain() -> str:
    """Names NVRTC's version, and those of the packages that hold it and its headers."""
    from cupy.cuda import nvrtc

    try:
        major, minor = nvrtc.getVersion()
    except Exception as error:
        raise SweepError(f"NVRTC does not load ({error}); `acta doctor` gives the mend") from None
    stems = ("nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "cupy-cuda")
    names = [f"{stem}{suffix}" for stem in stems for suffix in ("", "-cu12", "12x", "13x")]
    found = [f"{name} {d.version}" for name in names for d in [*distributions(name=name)][:1]]
    return f"NVRTC {major}.{minor} ({', '.join(found)})"


@cache
def toolkit_include_dirs() -> tuple[Path, ...]:
    """CuPy's copy of CUB, libcu++ and Thrust, the CUDA runtime's headers, then our stand-ins."""
    from cuda.pathfinder import find_nvidia_header_directory

    cupy = find_spec("cupy")
    assert cupy and cupy.origin
    cccl = Path(cupy.origin).parent / "_core" / "include" / "cupy" / "_cccl"
    runtime = find_nvidia_header_directory("cudart")
    folders = [cccl / library for library in ("libcudacxx", "cub", "thrust")]
    return (Path(__file__).parent / "include", *folders, *([Path(runtime)] if runtime else []))


def compile_unit(code: Code, unit: Unit, architecture: str) -> Binary:
    """Raises Failure if the source does not compile, and UsageError if a flag is wrong."""
    key = (CACHE_LAYOUT, code.files.digest, code.flags, unit, architecture, toolchain())
    return cached("cubins", key, lambda: _compile(code, unit, architecture))


def _options(code: Code, architecture: str) -> list[str]:
    from cupy.cuda import nvrtc

    options = [f"--gpu-architecture={architecture}", "--ptxas-options=-v", *code.flags]
    if nvrtc.getVersion() >= (12, 9):
        options.append("--no-cache")  # a hit in the driver's cache prints no resource report
    if not any(flag.lstrip("-").startswith("std=") for flag in code.flags):
        options.append("--std=c++17")
    if not any("default-device" in flag or "default-execution" in flag for flag in code.flags):
        options.append("--device-as-default-execution-space")
    return options + [f"-I{folder}" for folder in (*code.include_dirs(), *toolkit_include_dirs())]


def _compile(code: Code, unit: Unit, architecture: str) -> Binary:
    from cupy.cuda import nvrtc

    text = f'{unit.prelude}#include "{code.files.mirror(code.source)}"\n'
    program = nvrtc.createProgram(text, PRELUDE, [], [])
    try:
        for expression in (*unit.functions, *(f"&{name}" for name in unit.constants)):
            nvrtc.addNameExpression(program, expression)
        try:
            nvrtc.compileProgram(program, _options(code, architecture))
        except nvrtc.NVRTCError as error:
            raise _refusal(code, unit, str(error), _log(code, program)) from None
        log, ptx = _log(code, program), nvrtc.getPTX(program).decode(errors="replace")
        constants = {}
        for name in unit.constants:
            if not (found := read_constant(nvrtc.getLoweredName(program, f"&{name}"), ptx)):
                mend = "declare it so, or remove `constant: true`"
                raise UsageError(f"{code.origin}: args: {name} is not __constant__; {mend}")
            constants[name] = found
        return Binary(
            nvrtc.getCUBIN(program) + b"\0",  # CuPy drops the last byte, as if it ended a string
            log,
            {f: read_entry(nvrtc.getLoweredName(program, f), ptx, log) for f in unit.functions},
            constants,
        )
    finally:
        nvrtc.destroyProgram(program)


def _log(code: Code, program: int) -> str:
    from cupy.cuda import nvrtc

    try:
        log: str = nvrtc.getProgramLog(program)
    except UnicodeDecodeError as error:  # the log quotes a source line that is not UTF-8
        log = error.object.decode(errors="replace")
    return code.original_paths(log)


def _refusal(code: Code, unit: Unit, error: str, log: str) -> Exception:
    first = first_error(log.splitlines()) or error
    if "INVALID_OPTION" in error:
        return UsageError(f"{code.origin}: flags: {first}; give only flags that NVRTC takes")
    if first.startswith("__nv_name_map"):
        names = ", ".join((*unit.functions, *unit.constants))
        first = f"{code.source} does not define all of {names}: {first.partition('error: ')[2]}"
    return Failure(Status.COMPILE_ERROR, first, log[:MAX_LOG_CHARS].strip())


def first_error(lines: Sequence[str]) -> str | None:
    return next((line.strip() for line in lines if re.search(r"\b(error|fatal) *:", line)), None)
