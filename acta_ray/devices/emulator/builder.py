"""Builds a CUDA source into a host library: preprocess, rewrite, compile, link."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from acta_ray.devices.emulator.failures import Unsupported
from acta_ray.devices.emulator.flags import translate_flags
from acta_ray.devices.emulator.rewrite import rewrite
from acta_ray.devices.emulator.toolchain import (
    COMMON_FLAGS,
    INCLUDE,
    CompilerError,
    run_compiler,
    runtime_folder,
)

_KERNEL_FLAGS = (
    *COMMON_FLAGS,
    "-O1",
    "-w",
    "-fpermissive",
    "-Wno-narrowing",
    "-fwrapv",
    "-fno-delete-null-pointer-checks",  # a store through null must fault, and not vanish
    "-fno-asynchronous-unwind-tables",
    "-ffunction-sections",  # with --gc-sections, only what the named kernels reach has to link
    # runtime/undefined.cpp handles these.
    "-fsanitize=alignment,integer-divide-by-zero,shift-exponent,float-cast-overflow,return",
)

# What the compiler's log says, and the feature that it means.
_KNOWN_GAPS = (
    (r"__acta_missing_inline_ptx", "inline PTX"),
    (
        r"__acta_missing_active_mask|\bcoalesced_(threads|group)\b",
        "__activemask or coalesced groups",
    ),
    (r"__acta_missing_clock", "the GPU's clock"),
    (r"__acta_missing_grid_sync", "a grid-wide barrier"),
    (r"error: '?(cub|thrust)/", "CUB or Thrust"),
    (r"error: '?(cute|cutlass)/", "CuTe or CUTLASS"),
    (r"error: '?mma\.h", "tensor cores (mma.h)"),
    (r"error: '?(cuda/[\w/.]+)", r"libcu++'s <\1>"),
    (r"error.*'(cuda(Texture|Surface)Object_t|(tex|surf)[123]D\w*)'", "textures or surfaces"),
)


def build(
    source: Path,
    output: Path,
    *,
    prelude: str,
    functions: Sequence[str],
    constants: Sequence[str] = (),
    include_dirs: Sequence[Path] = (),
    flags: Sequence[str] = (),
) -> None:
    """Writes a library for `Program` at `output`, whole or not at all.

    `prelude` goes ahead of the source. `functions` are name expressions such as `scale<float, 4>`,
    and `constants` name variables for `Program.write_constant`. `flags` are NVRTC's.
    NVRTC is taken to have accepted the source, so every failure is `Unsupported`.
    """
    runtime = runtime_folder()
    options = translate_flags(flags)
    own_folders = (str(INCLUDE), str(runtime / "include"))
    folders = (*own_folders, source.absolute().parent, *include_dirs, *options.include_dirs)
    unit = "\n".join(
        (
            "#include <emulator/builtins.h>",
            *options.directives,
            "#include <emulator/assertions.h>",
            prelude,
            f'#include "{source.absolute()}"',
            _tables(functions, constants),
        )
    )
    try:
        search_path = [f"-I{folder}" for folder in folders]
        expanded = run_compiler([options.standard, "-w", *search_path, "-E", "-xc++", "-"], unit)
        host_source = rewrite(expanded, own_folders)
        # runtime/accesses.cpp says why.
        hooks = ["-fsanitize=thread"] if host_source.uses_volatile else []
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            code, library = Path(scratch) / "kernel.o", Path(scratch) / "kernel.so"
            compiling = [options.standard, *_KERNEL_FLAGS, *hooks, "-c", "-xc++-cpp-output", "-"]
            run_compiler([*compiling, "-o", code], host_source.text)
            linking = ["-shared", "-Wl,--gc-sections,-z,defs", runtime / "runtime.o", code]
            run_compiler([*linking, "-o", library])
            library.replace(output)
    except CompilerError as error:
        raise Unsupported(_reason(error)) from None


def _tables(functions: Sequence[str], constants: Sequence[str]) -> str:
    """The definitions that emulator/abi.h declares."""
    kernels = "".join(f"__acta::__entry<&{name} >({json.dumps(name)}), " for name in functions)
    variables = "".join(f"{{{json.dumps(name)}, &{name}, sizeof({name})}}, " for name in constants)
    return (
        f'extern "C" const __acta::__Kernel __acta_kernels[] = {{{kernels}{{}}}};\n'
        f'extern "C" const __acta::__Constant __acta_constants[] = {{{variables}{{}}}};\n'
    )


def _reason(error: CompilerError) -> str:
    for pattern, feature in _KNOWN_GAPS:
        if found := re.search(pattern, error.log):
            return f"it uses {found.expand(feature)}, which the emulator does not run"
    return str(error)
