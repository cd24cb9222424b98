"""A decision model as the arithmetic of a C++ header."""

import ast
import itertools
import math
from collections.abc import Mapping
from typing import Any

from acta_ray.models.decision import Classifier, Feature, combined
from acta_ray.results.decisions import Family

MAX_COMBINATIONS = 100_000
"""Of a model's labels. Each is checked, since a header does not know the constraints."""

_INFIX: Mapping[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_CALLED: Mapping[type, str] = {ast.Div: "over", ast.FloorDiv: "floor_div", ast.Mod: "rest"}


def arithmetic(family: Family, keys: Mapping[str, str]) -> dict[str, Any] | None:
    """None for a model that is too large to check. `keys` gives each key's identifier.

    A combination of labels has a number, in which each classifier's label is one digit.
    """
    model = family.model
    labels = [classifier.labels for classifier in model.classifiers]
    if math.prod(map(len, labels)) > MAX_COMBINATIONS:
        return None
    every = (combined(one, model.params) for one in itertools.product(*labels))
    read = {i for c in model.classifiers for r in c.rules for i, w in enumerate(r.weights) if w}
    return {
        "features": {i: _feature(model.features[i], keys) for i in sorted(read)},
        "digits": [_digit(classifier) for classifier in model.classifiers],
        "refused": [number for number, config in enumerate(every) if family.refuses(config)],
    }


def _digit(classifier: Classifier) -> str:
    labels: list[Any] = classifier.labels
    tests = (
        " + ".join(f"{weight!r} * acta_x{i}" for i, weight in enumerate(rule.weights) if weight)
        + f" > {rule.above!r} ? {labels.index(rule.then)} : "
        for rule in classifier.rules
    )
    return f"{''.join(tests)}{labels.index(classifier.otherwise)}"


def _feature(feature: Feature, keys: Mapping[str, str]) -> str:
    def text(node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return f"double({keys[name]})"
            case ast.BinOp(left, op, right) if type(op) in _INFIX:
                return f"({text(left)} {_INFIX[type(op)]} {text(right)})"
            case ast.BinOp(left, op, right):
                return f"detail::{_CALLED[type(op)]}_of({text(left)}, {text(right)})"
            case ast.Call(ast.Name(name), args):
                return f"detail::{name}_of({', '.join(map(text, args))})"
        return repr(float(ast.literal_eval(node)))

    value = text(ast.parse(feature.formula, mode="eval").body)
    return f"detail::log2_of({value})" if feature.scale == "log2" else value
