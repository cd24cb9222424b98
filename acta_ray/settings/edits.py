"""KEY=VALUE overrides, in Hydra's grammar, and how they change plain settings."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acta_ray.documents import parse_value
from acta_ray.errors import UsageError, spelling_hint

MAX_SWEEPS = 1000
NEXT_SWEEP = ":"
"""Between the settings of sweeps that are to run on one cluster."""
GROUPS = ("search", "measure", "cluster", "tracking")
# Taken as typed, since a path or a URI may hold what Hydra's grammar reserves.
_VERBATIM = (
    *GROUPS,
    *("kernel", "gpu", "replay", "out", "search.from", "cluster.address"),
    *("cluster.partition", "cluster.account", "cluster.gpu_type", "cluster.time"),
    *("tracking.uri", "tracking.experiment", "kernel.name", "kernel.source", "kernel.function"),
)
# Any name is valid here, so only `+` can tell a new one from a misspelt one.
_OPEN = ("kernel.problem", "kernel.params", "kernel.defines")


@dataclass(frozen=True)
class Edit:
    key: str
    value: Any
    adds: bool = False
    deletes: bool = False


def from_mapping(overrides: Mapping[str, Any]) -> list[Edit]:
    edits = []
    for key, value in overrides.items():
        plain = str(value) if isinstance(value, Path) else value
        edits.append(Edit(key.lstrip("+~"), plain, key.startswith("+"), key.startswith("~")))
    return edits


def from_arguments(arguments: Sequence[str], multirun: bool = False) -> list[list[Edit]]:
    """The edits of each sweep: with `multirun`, of every combination of the values given."""
    if NEXT_SWEEP in arguments:
        groups = itertools.groupby(arguments, lambda argument: argument == NEXT_SWEEP)
        parts = [list(group) for is_separator, group in groups if not is_separator]
        return [edits for part in parts for edits in from_arguments(part, multirun)]
    choices = [_choices(argument, multirun) for argument in arguments]
    if math.prod(map(len, choices)) > MAX_SWEEPS:
        raise UsageError(f"-m: more than the limit of {MAX_SWEEPS} sweeps; give fewer values")
    return [list(edits) for edits in itertools.product(*choices)]


def _choices(argument: str, multirun: bool) -> list[Edit]:
    prefixed, equals, text = argument.partition("=")
    key, adds = prefixed.strip().lstrip("+~"), prefixed.startswith("+")
    if prefixed.startswith("~"):
        return [Edit(key, None, deletes=True)]
    if not equals or not key:
        example = f"kernel={argument}" if argument.endswith((".yaml", ".json")) else "seed=1"
        raise UsageError(f"{argument}: not a setting; write KEY=VALUE, as in {example}")
    if key in _VERBATIM and not text.startswith(("'", '"')) and "${" not in text:
        values: list[Any] = [text]
        is_names = key in ("kernel", "gpu", *GROUPS) and re.fullmatch(r"[\w,]+", text)
        if is_names or (multirun and key not in ("out", "cluster.partition")):
            values = [item.strip() for item in text.split(",")]
        values = [None if value == "null" else value for value in values]
    else:
        values = _values(key, text)
    if len(values) > 1 and not multirun:
        listed = ",".join(map(str, values[:4])) + (",..." if values[4:] else "")
        raise UsageError(
            f"{key}: {text} is several values. Add -m for a sweep of each, write [{listed}] for "
            "a list, or drop the commas from a number"
        )
    return [Edit(key, value, adds) for value in values]


def _values(key: str, text: str) -> list[Any]:
    if not any(mark in text for mark in ",:([{'\"\\$"):  # spares loading Hydra's parser
        return [parse_value(text)]
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        if not override.is_sweep_override():
            return [override.value()]
        texts = itertools.islice(override.sweep_string_iterator(), MAX_SWEEPS + 1)
        return [_values(key, item)[0] for item in texts]
    except (HydraException, RecursionError):  # an expression, such as [TILE <= 4 * BLOCK]
        return [parse_value(text)]


def apply(tree: dict[str, Any], edit: Edit) -> None:
    """Lists and ranges are replaced; other mappings are merged, as Hydra merges them."""
    if isinstance(edit.value, Mapping) and (edit.key in (*GROUPS, *_OPEN, "kernel.check")):
        for name, value in edit.value.items():
            apply(tree, Edit(f"{edit.key}.{name}", value, edit.adds))
        return
    *path, last = edit.key.split(".")
    node: Any = tree
    for step in path:
        place = _place(node, step, edit.key)
        node[place] = _copy(node.get(place) if isinstance(node, dict) else node[place])
        node = node[place]
    place = _place(node, last, edit.key)
    must_exist = edit.deletes or (".".join(path) in _OPEN and not edit.adds)
    if must_exist and isinstance(node, dict) and last not in node:
        adding = "" if edit.deletes else f" (+{edit.key}= adds it)"
        raise UsageError(f"{edit.key}: unknown key; {spelling_hint(last, node)}{adding}")
    if edit.deletes:
        del node[place]
    else:
        node[place] = edit.value


def _copy(section: Any) -> Any:
    """Editable, and apart from the caller's own."""
    if isinstance(section, list | tuple):
        return list(section)
    return dict(section or {}) if isinstance(section, Mapping | None) else section


def _place(node: Any, step: str, key: str) -> Any:
    if isinstance(node, dict):
        return step
    if not isinstance(node, list):
        raise UsageError(f"{key}: {node!r} has no part named {step}; set the whole value")
    names = [str(item.get("name")) if isinstance(item, Mapping) else "" for item in node]
    if step in names:
        return names.index(step)
    if step.isdecimal() and int(step) < len(node):
        return int(step)
    raise UsageError(f"{key}: no item {step}; give its name, or a position under {len(node)}")
