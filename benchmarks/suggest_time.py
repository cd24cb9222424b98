"""How long one suggestion and one prediction take, for each built-in kernel with queues.

    python benchmarks/suggest_time.py

A suggestion includes building the space and the model. Figures are CPU time, so that other work
on the machine counts for little.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np

from acta_ray.documents import read_yaml
from acta_ray.hardware.gpu import Gpu, table_gpu
from acta_ray.models.model import SELECTORS, Model, load_model
from acta_ray.paths import CONF
from acta_ray.spec.kernel import Kernel, load_kernel
from acta_ray.spec.rules import kernel_space

REPEATS = 41
PREDICTED = 300


def cpu_ms(action: Callable[[], object]) -> float:
    started = time.thread_time()
    action()
    return 1e3 * (time.thread_time() - started)


def model_of(kernel: Kernel, gpu: Gpu, selector: str) -> Model:
    model = load_model(kernel, gpu, selector)
    assert model
    return model


def suggest(kernel: Kernel, gpu: Gpu, selector: str) -> None:
    model_of(kernel, gpu, selector).suggest(kernel_space(kernel, gpu))


def report(kernel: Kernel, gpu: Gpu) -> None:
    medians = [
        statistics.median(cpu_ms(partial(suggest, kernel, gpu, selector)) for _ in range(REPEATS))
        for selector in SELECTORS
    ]
    space, model = kernel_space(kernel, gpu), model_of(kernel, gpu, "calibrated")
    points = islice(space.points.shuffled(np.random.default_rng(0)), PREDICTED)
    predict_ms = statistics.median(
        cpu_ms(partial(model.predict_ms, space.config(point))) for point in points
    )
    cells = " | ".join(f"{median:.1f}" for median in medians)
    print(f"| `{kernel.name}` | {len(space):,} | {cells} | {1e3 * predict_ms:.0f} |")


def main() -> None:
    print("| Kernel | Legal configurations | `calibrated`, ms | `published`, ms | Prediction, us |")
    print("|---|---|---|---|---|")
    for path in sorted((CONF / "kernel").glob("*.yaml")):
        kernel = load_kernel(read_yaml(path), path.parent, str(path))
        if kernel.description.queues:
            report(kernel, table_gpu("h100_sxm"))


if __name__ == "__main__":
    main()
