"""What the GPU benchmarks share: the choice of a GPU, and the table of verdicts."""

import argparse
from collections.abc import Iterable

from acta_ray.devices.driver import probe
from acta_ray.hardware.gpu import Gpu, gpu_from_driver, table_gpu


def chosen_gpu(parser: argparse.ArgumentParser, is_dry: bool, needs_tma: bool = False) -> Gpu:
    if is_dry:
        return table_gpu("h100_sxm")
    found = probe()
    gpu = found and gpu_from_driver(found.figures)
    if not gpu or (needs_tma and not gpu.has_tma):
        parser.error(f"this machine has no GPU{' with TMA' * needs_tma}; try --device dry")
    return gpu


def judge(targets: Iterable[tuple[str, float | str | None, bool]]) -> bool:
    """Prints each target's words, its share or other figure, and its verdict. True if all hold."""
    judged = list(targets)
    print("\n| Target on an H100 | Figure | Met |\n|---|---|---|")
    for words, figure, met in judged:
        text = figure if figure is None or isinstance(figure, str) else f"{figure:.2%}"
        verdict = "not measured | " if text is None else f"{text} | {'yes' if met else 'no'}"
        print(f"| {words} | {verdict} |")
    return all(met for *_, met in judged)
