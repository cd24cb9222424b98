"""The parts of queue.cuh that the built-in kernels do not use, and the manual's examples."""

import re

import pytest

from acta_ray.paths import INCLUDE
from acta_ray.records.config import Config
from acta_ray.spec.kernel import load_kernel
from acta_ray.spec.rules import kernel_space
from tests.support import H100, ROOT, kernel_from

RUNS = """
#include <acta/queue.cuh>
extern "C" __global__ void copy(In::element_* out, const In::element_* x, int n) {
  acta::open_queues();
  In in;
  Out result;
  acta::for_each_step<In::tile_elements>(n, [&](long long at) {
    if (acta::is_producer()) return in.push(x, at, n);
    // Through the launch's own shared memory, which must not overlap the queues.
    auto* own = reinterpret_cast<In::element_*>(acta::shared_after_queues());
    const auto* from = in.peek();
    const unsigned first = acta::thread_index(), count = In::tile_elements;
    for (unsigned i = first; i < count; i += acta::consumer_threads()) own[i] = from[i];
    in.pop();
    acta::sync_consumers();
    for (unsigned i = first; i < count; i += acta::consumer_threads()) {
      result.next_tile()[count - 1 - i] = own[count - 1 - i];
    }
    result.send(out, at, n);
  });
  result.drain();
}
"""

BOXES = """
#include <acta/queue.cuh>
extern "C" __global__ void copy(const __grid_constant__ acta::TensorMap to,
                                const __grid_constant__ acta::TensorMap from) {
  acta::open_queues();
  In in;
  Out out;
  for (int z = 0; z < 7; z += 2) {
    for (int y = 0; y < 11; y += 4) {
      for (int x = 0; x < 44; x += WIDTH) {
        if (acta::is_producer()) {
          in.push(from, x, y, z);
          continue;
        }
        const int* source = in.peek();
        for (unsigned i = threadIdx.x; i < In::tile_elements; i += 64) {
          out.next_tile()[Out::swizzled_index(i)] = source[In::swizzled_index(i)];
        }
        in.pop();
        out.send(to, x, y, z);
      }
    }
  }
  out.drain();
}
"""


def copier(code, dtype, shape, args, **keys):
    arrays = [
        {"name": "out", "dtype": dtype, "shape": shape, "role": "out"},
        {"name": "x", "dtype": dtype, "shape": shape, "role": "in"},
    ]
    fixed = {"name": "copy", "function": "copy", "code": code, "reference": lambda x: x}
    return load_kernel({**fixed, "args": [*arrays, *args], **keys}, ROOT, "copy")


@pytest.mark.parametrize(("dtype", "slots"), [("int8", 1), ("bfloat16", 2), ("float64", 3)])
def test_runs_of_any_type_and_length_load_and_store(dtype, slots, fault_of):
    # These names arrive as macros.
    params = {"tile": [48], "slots": [slots], "size": [1], "index": [1], "T": [dtype]}
    for n in (1, 47, 48, 1001):
        kernel = copier(
            RUNS,
            "T",
            ["n"],
            [{"name": "n", "dtype": "int32", "value": "n"}],
            problem={"n": n},
            params=params,
            queues=[
                {"name": "In", "of": "x", "tile": "tile", "slots": "slots"},
                {"name": "Out", "of": "out", "tile": "tile", "slots": "slots", "kind": "store"},
            ],
            launch={"grid": 2, "block": [16, 6], "shared_bytes": "tile * sizeof(T)"},
        )
        assert fault_of(kernel, kernel.baseline()) is None


@pytest.mark.parametrize(("width", "loaded", "stored"), [(8, 32, 0), (16, 0, 64), (32, 128, 0)])
def test_boxes_of_three_sides_load_and_store_swizzled_or_not(width, loaded, stored, fault_of):
    kernel = copier(
        BOXES,
        "int32",
        [7, 11, 44],
        [
            {"name": "to", "tensor_map": {"of": "out", "box": [2, 4, "WIDTH"], "swizzle": stored}},
            {"name": "fro", "tensor_map": {"of": "x", "box": [2, 4, "WIDTH"], "swizzle": loaded}},
        ],
        params={"WIDTH": [width]},
        queues=[
            {"name": "In", "of": "fro", "slots": 3},
            {"name": "Out", "of": "to", "slots": 2, "kind": "store"},
        ],
        launch={"grid": 1, "block": 96},
    )
    assert fault_of(kernel, Config(WIDTH=width)) is None


def test_every_name_that_a_macro_could_hit_is_part_of_the_interface():
    text = re.sub(r"//.*|#(include|error|pragma).*", "", (INCLUDE / "acta/queue.cuh").read_text())
    primitives = (INCLUDE / "acta/primitives.cuh").read_text()
    documented = (ROOT / "docs" / "queues.md").read_text()
    language = """acta auto blockDim blockIdx bool char class const constexpr endif for gridDim if
        ifndef int long make_uint4 namespace private protected public reinterpret_cast return sizeof
        static static_assert template this true false typename uint4 unsigned using void x y z"""
    names = set(re.findall(r"\b[A-Za-z]\w*(?<!_)\b", re.sub(r'".*"', "", text)))
    unknown = names - set(language.split()) - set(re.findall(r"(\w+)(?:\(| \{)", primitives))
    assert {n for n in unknown if not n.startswith("ACTA_") and n not in documented} == set()
    assert not names & {"tile", "slots", "size", "n", "T", "N", "TILE", "BLOCK"}


@pytest.mark.parametrize("name", ["mydot", "transpose"])
def test_the_manuals_examples_run(name, tmp_path, fault_of):
    manual = (ROOT / "docs" / "queues.md").read_text()
    for text, file in re.findall(r"```\w+\n((?://|#) (\w+\.\w+)\n.*?)```", manual, re.DOTALL):
        (tmp_path / file).write_text(text)
    kernel = kernel_from(tmp_path / f"{name}.yaml")
    assert len((tmp_path / f"{name}.cu").read_text().splitlines()) <= 32
    assert fault_of(kernel, next(iter(kernel_space(kernel, H100)))) is None
