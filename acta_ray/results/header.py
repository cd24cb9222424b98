"""Sweeps' winners as a C++ header. Text of the user's is only ever a string literal in it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from acta_ray.errors import UsageError
from acta_ray.records.config import Value
from acta_ray.results.decisions import Family
from acta_ray.results.header_decisions import arithmetic
from acta_ray.results.standings import Standings
from acta_ray.spec.fields import CPP_KEYWORDS

_RESERVED = CPP_KEYWORDS | {
    "linux",
    "unix",
    "NULL",
    "Params",
    "Problem",
    "Choice",
    "detail",
    "select",
}


def header_text(sweeps: Mapping[str, Standings], families: Sequence[Family] = ()) -> str:
    from jinja2 import Template

    groups: dict[str, dict[str, list[Standings]]] = defaultdict(lambda: defaultdict(list))
    for name, standings in sweeps.items():
        if not standings.best:
            cause = "nothing in it was timed" if standings.any_usable else "nothing in it is usable"
            raise UsageError(f"{name}: has no winner, since {cause}; leave it out")
        groups[standings.header.kernel][standings.gpu_name] += [standings]
    spaces = {
        f"{kernel}_{gpu}" if len(by_gpu) > 1 else kernel: _namespace(group, families)
        for kernel, by_gpu in groups.items()
        for gpu, group in by_gpu.items()
    }
    namespaces = dict(zip(_identifiers(spaces), spaces.values(), strict=True))
    source = Path(__file__).with_name("header.h.jinja").read_text()
    template = Template(source, trim_blocks=True, keep_trailing_newline=True)
    guard = hashlib.sha256(repr(namespaces).encode()).hexdigest()[:12].upper()
    return str(template.render(namespaces=namespaces, guard=guard))


def _namespace(group: Sequence[Standings], families: Sequence[Family]) -> dict[str, Any]:
    """One row for each problem. Of two sweeps, times beat predictions, then the faster wins."""
    first = group[0].header
    for header in (standings.header for standings in group):
        if (set(header.params), set(header.problem)) != (set(first.params), set(first.problem)):
            raise UsageError(
                f"{first.kernel}: its sweeps differ in their parameters or in their problem's "
                "keys; export them apart"
            )
    chosen: dict[tuple[Value, ...], Standings] = {}
    for standings in sorted(group, key=lambda s: (not s.is_timed, s.best and s.best.score_ms)):
        chosen.setdefault(tuple(standings.header.problem[key] for key in first.problem), standings)
    winners = [standings.best for standings in chosen.values() if standings.best]
    own = [family for family in families if family.sweeps[0] in group]
    # A registered scalar may lie between the whole numbers that were tuned.
    scalars = {key for family in own for key in family.kernel.description.decide_by or ()}
    sizes = [
        [
            float(value) if key in scalars and type(value) is int else value
            for key, value in zip(first.problem, row, strict=True)
        ]
        for row in chosen
    ]
    keys, problems = _table(list(first.problem), sizes)
    labels = [label for f in own for c in f.model.classifiers for label in c.labels]
    values = [w.params for w in winners] + [{**winners[0].params, **label} for label in labels]
    params, configs = _table(first.params, [[v[n] for n in first.params] for v in values])
    models = [_model(f, _columns(first.problem, keys), _columns(first.params, params)) for f in own]
    rows = [
        {
            "problem": problem,
            "params": config,
            "timing": standings.header.timing.value,
            "is_predicted": _literal(not standings.is_timed),
            "time_ms": winner.time_ms or 0,
            "predicted_ms": winner.predicted_ms or 0,
        }
        for standings, winner, problem, config in zip(
            chosen.values(), winners, problems, configs[: len(winners)], strict=True
        )
    ]
    gpu = _literal(group[0].gpu_name)
    return {
        "kernel": _literal(first.kernel),
        "gpu": gpu,
        "sizes": keys,
        "params": params,
        "rows": rows,
        **({"models": list(filter(None, models))} if any(models) else {}),
    }


def _columns(names: Iterable[str], types: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each name's identifier and C++ type."""
    return dict(zip(names, types.items(), strict=True))


def _model(
    family: Family, keys: Mapping[str, tuple[str, str]], params: Mapping[str, tuple[str, str]]
) -> dict[str, Any] | None:
    def members(
        values: Mapping[str, Value], columns: Mapping[str, tuple[str, str]]
    ) -> dict[str, str]:
        return {columns[name][0]: _cell(v, columns[name][1]) for name, v in values.items()}

    model, sums = family.model, arithmetic(family, {key: one[0] for key, one in keys.items()})
    return sums and {
        **sums,
        "given": members(model.given, keys),
        "labels": [[members(label, params) for label in c.labels] for c in model.classifiers],
        "timing": model.timing.value,
        "is_predicted": _literal(not family.sweeps[0].is_timed),
    }


def _table(
    names: Sequence[str], rows: Sequence[Sequence[Value]]
) -> tuple[dict[str, str], list[str]]:
    """Each column's C++ type by its identifier, and each row's initialisers."""
    types = [_type(column) for column in zip(*rows, strict=True)]
    initialisers = [", ".join(map(_cell, row, types)) for row in rows]
    return dict(zip(_identifiers(names), types, strict=True)), initialisers


def _cell(value: Value, kind: str) -> str:
    convert: dict[str, Any] = {"const char*": str, "double": float}
    return _literal(convert[kind](value) if kind in convert else value)


def _type(values: Sequence[Value]) -> str:
    if any(isinstance(value, str) for value in values):
        return "const char*"
    if all(isinstance(value, bool) for value in values):
        return "bool"
    is_whole = all(isinstance(value, int) and abs(value) < 2**63 for value in values)
    return "long long" if is_whole else "double"


def _literal(value: Value) -> str:
    if not isinstance(value, str):
        return repr(value).lower()
    data = value.encode(errors="backslashreplace")
    escaped = re.sub(rb"[^\w .,:;=+<>()\[\]-]", lambda m: b"\\%03o" % m[0][0], data)
    return f'"{escaped.decode()}"'


def _identifiers(names: Iterable[str]) -> list[str]:
    """Legal and distinct. One that is legal already is kept."""
    found: list[str] = []
    for name in names:
        word = re.sub(r"_*\W[\W_]*", "_", name, flags=re.ASCII)
        word = word if re.match(r"[A-Za-z]|_[a-z]", word) and word[:5] != "acta_" else f"v_{word}"
        while word in _RESERVED or word in found:
            word += "_"
        found.append(word)
    return found
