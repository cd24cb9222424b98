"""Applications: turns arrays' layouts and launches' own choices into ordinary parameters.

A configuration stays flat. An array's choices are named `<array>_layout` and `<array>_order`, and
a launch's `<launch>_<NAME>`, `<launch>_cache` and `<launch>_<array>_read`.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from acta_ray.errors import UsageError, spelling_hint
from acta_ray.records.config import Value
from acta_ray.spec.arguments import Arg
from acta_ray.spec.description import Description, Launch
from acta_ray.spec.expression import Expr
from acta_ray.spec.layout import CARVEOUTS, KINDS, READ_PATHS, Layout, among, orders
from acta_ray.spec.names import expressions

if TYPE_CHECKING:
    from acta_ray.spec.kernel import Kernel

_FORMULAS = ("grid", "block", "cluster", "shared_bytes", "repeat", "defines")


@dataclass(frozen=True)
class Site:
    """One entry of `launches`, as a search or a decision model sees it."""

    name: str
    params: tuple[str, ...]  # all that can change its time
    own: tuple[str, ...]  # those among them that are local to it
    cache: str | None  # the parameter for its split of L1 and shared memory


class _Choice(NamedTuple):
    name: str
    key: str  # that opens it
    given: Any
    allowed: Sequence[str] | None  # None for a parameter of the user's


def kind_param(array: Arg) -> str:
    return f"{array.name}_layout"


def order_param(array: Arg) -> str:
    return f"{array.name}_order"


def local_param(launch: Launch, name: str) -> str:
    return f"{launch.name}_{name}"


def read_param(launch: Launch, array: Arg) -> str:
    return local_param(launch, f"{array.name}_read")


def arrays_of(description: Description, launch: Launch | None = None) -> list[Arg]:
    """The laid-out arrays: all, or those that `launch` is given."""
    given = launch.args if launch else None
    return [a for a in description.args if a.is_laid_out and (given is None or a.name in given)]


def local_values(
    description: Description, launch: Launch, config: Mapping[str, Value]
) -> dict[str, Value]:
    """By their short names. The whole source is compiled, so other launches' names get a value."""
    firsts = {n: values[0] for step in description.steps for n, values in step.params.items()}
    return firsts | {name: config[local_param(launch, name)] for name in launch.params}


def carveout_percent(
    description: Description, launch: Launch, config: Mapping[str, Any]
) -> int | None:
    """Once one launch sets it, all must: it is a function's setting, and they may share one."""
    if not any(step.cache for step in description.steps):
        return None
    return CARVEOUTS[config[local_param(launch, "cache")] if launch.cache else "default"]


def sites(kernel: "Kernel") -> tuple[Site, ...]:
    description, by_array = kernel.description, array_params(kernel)
    steps = _named(description)
    own = [[c.name for c in _local_choices(description, step, "")] for step in steps]
    claimed = {name for names in (*own, *by_array.values()) for name in names}
    # Any launch can be reached through an argument or a define that names another's parameter.
    shared = {*description.params} - claimed
    shared |= _names_read((description.args, description.defines, description.queues))
    found = []
    for step, local in zip(steps, own, strict=True):
        laid_out = (name for array in arrays_of(description, step) for name in by_array[array.name])
        reached = {*shared, *local, *laid_out, *_names_read(step)}
        others = {*shared, *(n for s in steps if s is not step for n in _names_read(s))}
        found.append(
            Site(
                step.name or "",
                tuple(name for name in description.params if name in reached),
                tuple(name for name in local if name not in others),
                local_param(step, "cache") if step.cache else None,
            )
        )
    return tuple(found)


def array_params(kernel: "Kernel") -> dict[str, tuple[str, ...]]:
    """The parameters that are fixed when each laid-out array is allocated."""
    arrays = arrays_of(kernel.description)
    return {array.name: tuple(c.name for c in _array_choices(array, "")) for array in arrays}


def derived_params(description: Description, origin: str) -> dict[str, tuple[Value, ...]]:
    """The parameters that layouts and launches add. One listed under `params` takes that list."""
    derived: dict[str, tuple[Value, ...]] = {}
    keys: dict[str, str] = {}
    for name, key, given, allowed in _choices(description):
        if name in keys:
            raise UsageError(f"{origin}: {key}: it and {keys[name]} both give {name}; rename one")
        keys[name] = key
        if name in description.params:
            key, given = f"params.{name}", description.params[name]
        try:
            derived[name] = among("auto" if given is None else given, allowed) if allowed else given
        except ValueError as error:
            raise UsageError(f"{origin}: {key}: {error}") from None
    return derived


def elaborated(description: Description, origin: str) -> Description:
    """With its launches named, and each of its choices among `params`."""
    if not description.is_application:
        return description
    try:
        _check(description)
    except UsageError as error:
        raise UsageError(f"{origin}: {error}") from None
    derived = derived_params(description, origin)
    own = {name: values for name, values in description.params.items() if name not in derived}
    steps = tuple(map(_qualified, _named(description)))
    update = {
        "params": own | derived,
        "pass_as": description.pass_as | dict.fromkeys(derived, "none"),
        "args": tuple(map(_with_named_fields, description.args)),
        **({"launch": steps[0]} if description.launch else {"launches": steps}),
    }
    if not update["params"]:
        raise UsageError(f"{origin}: params: empty; add a parameter, such as BLOCK: [128, 256]")
    return description.model_copy(update=update)


def _keyed_steps(description: Description) -> Iterator[tuple[str, Launch]]:
    for index, step in enumerate(_named(description)):
        yield "launch" if description.launch else f"launches[{index}]", step


def _named(description: Description) -> list[Launch]:
    """A launch with no name takes its function's, numbered from the second use on."""
    taken, steps = {step.name for step in description.steps}, []
    for step in description.steps:
        if step.name is None:
            function = (step.function or description.function or "").partition("<")[0]
            stem = function.rpartition("::")[2].strip()
            numbered = (f"{stem}{number}" for number in range(2, len(description.steps) + 2))
            name = next(name for name in (stem, *numbered) if name not in taken)
            taken.add(name)
            step = step.model_copy(update={"name": name})
        steps.append(step)
    return steps


def _choices(description: Description) -> Iterator[_Choice]:
    for index, array in enumerate(description.args):
        if array.is_laid_out:
            yield from _array_choices(array, f"args[{index}].layout")
    for key, step in _keyed_steps(description):
        yield from _local_choices(description, step, key)


def _array_choices(array: Arg, key: str) -> Iterator[_Choice]:
    layout, rank = array.layout or Layout(), len(array.shape or ())
    if array.fields:
        yield _Choice(kind_param(array), f"{key}.kind", layout.kind, KINDS)
    if rank > 1:
        yield _Choice(order_param(array), f"{key}.order", layout.order, orders(rank))


def _local_choices(description: Description, launch: Launch, key: str) -> Iterator[_Choice]:
    for name, values in launch.params.items():
        yield _Choice(local_param(launch, name), f"{key}.params.{name}", values, None)
    if launch.cache:
        yield _Choice(local_param(launch, "cache"), f"{key}.cache", launch.cache, list(CARVEOUTS))
    given = [array.name for array in arrays_of(description, launch)]
    for index, array in enumerate(description.args):
        if array.name in given and (array.role == "in" or array.name in launch.reads):
            # Constant memory is filled before the first launch, so it can hold only an input.
            paths = READ_PATHS if array.role == "in" else READ_PATHS[:-1]
            listed = (array.layout or Layout()).read
            yield _Choice(read_param(launch, array), f"args[{index}].layout.read", listed, paths)


def _check(description: Description) -> None:
    names = [step.name for step in description.steps]
    outer = {*description.params, *description.problem, *description.defines}
    for index, (key, step) in enumerate(_keyed_steps(description)):
        if step.name in names[:index]:
            raise UsageError(f"{key}.name: {step.name} is used twice; rename one")
        for name in step.params:
            if name in outer or name in step.defines:
                mend = "keep one of the two, or rename it"
                raise UsageError(f"{key}.params.{name}: {name} is defined elsewhere too; {mend}")
        given = [array.name for array in arrays_of(description, step)]
        for name in step.reads:
            if name not in given:
                mend = spelling_hint(name, given) if given else "give that array a `layout`"
                raise UsageError(f"{key}.reads: it is given no laid-out array {name}; {mend}")
    read = {name for step in description.steps for name in step.reads}
    for index, array in enumerate(description.args):
        if array.layout and array.layout.read and array.role != "in" and array.name not in read:
            mend = "list it under `reads` of each launch that does not write it"
            raise UsageError(f"args[{index}].layout.read: {array.name} is written; {mend}")


def _with_named_fields(array: Arg) -> Arg:
    """Each field becomes an ordinary array, `particles.x`, to be filled and checked as any is."""
    if not (array.is_laid_out and array.fields):
        return array
    fields = [
        field.model_copy(
            update={
                "shape": array.shape,
                "name": f"{array.name}.{field.name}",
                "fill": field.fill or array.fill,
                "tolerance": field.tolerance or array.tolerance,
            }
        )
        for field in array.fields
    ]
    return array.model_copy(update={"fields": tuple(fields)})


def _qualified(launch: Launch) -> Launch:
    """Its formulas read `move_BLOCK` for `BLOCK`, and so need no scope of their own."""
    full = {name: local_param(launch, name) for name in launch.params}

    def renamed(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(renamed, value))
        if isinstance(value, Mapping):
            return {name: renamed(item) for name, item in value.items()}
        if full.keys().isdisjoint(value.names):
            return value
        tree = ast.parse(value.text, mode="eval")
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node not in called:
                node.id = full.get(node.id, node.id)
        return Expr(ast.unparse(tree))

    given = {key: value for key in _FORMULAS if (value := getattr(launch, key))}
    return launch.model_copy(update=renamed(given))


def _names_read(section: Any) -> set[str]:
    return {name for _, expression in expressions(section) for name in expression.names}
