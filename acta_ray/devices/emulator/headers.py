"""Headers too small to be files of their own: each stands in for one that kernels include."""

from pathlib import Path

# What these declare is built in. The host's own versions would clash with it.
_BUILT_IN = (
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "builtin_types.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "vector_functions.h",
    "vector_types.h",
    "math_functions.h",
)

# These parts of libcu++ mean the same as the host's standard library.
_LIBCUDACXX = (
    "array",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "cstddef",
    "cstdint",
    "initializer_list",
    "limits",
    "tuple",
    "type_traits",
    "utility",
)

_SIZES = "#include <stddef.h>\nnamespace std { using ::size_t; }\n"

_STAND_INS = {
    **dict.fromkeys(_BUILT_IN, ""),
    **dict.fromkeys(("stdio.h", "cstdio"), _SIZES + "namespace std { using ::printf; }\n"),
    **dict.fromkeys(
        ("stdlib.h", "cstdlib"),
        _SIZES + "using uint = unsigned; using ushort = unsigned short; using ulong = size_t;\n"
        "namespace std { using ::abs; int rand(); }\n",  # the host's <algorithm> names rand
    ),
    **dict.fromkeys(
        ("string.h", "cstring"), _SIZES + "namespace std { using ::memcpy, ::memset; }\n"
    ),
    **dict.fromkeys(("assert.h", "cassert"), "#include <emulator/assertions.h>\n"),
    **dict.fromkeys(("math.h", "cmath"), "#include <emulator/standard_maths.h>\n"),
    **{
        f"cooperative_groups/{name}.h": "#include <emulator/group_algorithms.h>\n"
        for name in ("reduce", "scan")
    },
    **{
        f"cuda/std/{name}": f"#include <{name}>\nnamespace std {{}}\n"
        "namespace cuda::std { using namespace ::std; }\n"
        for name in _LIBCUDACXX
    },
}


def write_stand_ins(folder: Path) -> None:
    for name, text in _STAND_INS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
