"""`acta_ray.tune` and `acta_ray.suggest`."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from acta_ray.errors import UsageError
from acta_ray.models.model import Suggestion, load_model
from acta_ray.records.config import Config
from acta_ray.settings.edits import from_mapping
from acta_ray.settings.request import Request
from acta_ray.spec.rules import kernel_space

if TYPE_CHECKING:
    from acta_ray.sweep.result import Sweep

KernelChoice = str | PathLike[str] | Mapping[str, Any]


def tune(kernel: KernelChoice | None = None, overrides: Mapping[str, Any] | None = None) -> "Sweep":
    """Runs a sweep, as `acta tune` does.

    `kernel` is a built-in kernel's name, a description's path, or a description as a dict, which
    may hold arrays and callables. `overrides` are settings by key: `{"search.budget": 100}`.
    """
    from acta_ray.sweep.run import run_sweeps

    chosen = {} if kernel is None else {"kernel": kernel}
    return run_sweeps([Request(from_mapping({**chosen, **(overrides or {})}))])[0]


def suggest(
    kernel: KernelChoice = "dot",
    /,
    gpu: str | PathLike[str] = "h100_sxm",
    selector: str = "calibrated",
    **problem: Any,
) -> Config:
    """The configuration that the kernel's model picks for `problem`. It needs no GPU and no Ray."""
    sizes = {f"kernel.problem.{name}": value for name, value in problem.items()}
    request = Request(from_mapping({"kernel": kernel, "gpu": gpu, "selector": selector, **sizes}))
    return suggestion(request).params


def suggestion(request: Request) -> Suggestion:
    kernel = request.kernel
    space = kernel_space(kernel, request.gpu)
    model = load_model(kernel, request.gpu, request.chosen("selector"))
    if model is None:
        raise UsageError(
            f"{kernel.origin}: model: {kernel.name} has none to suggest with; declare its "
            "`queues`, name a `model`, or search with `acta tune`"
        )
    return model.suggest(space)
