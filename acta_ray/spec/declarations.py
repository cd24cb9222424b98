"""Holds a launch's laid-out arrays against the way that its function declares them.

Two arrays' types often have one size, so the compiled signature cannot tell them apart. What is
not plain from the text, such as a template's parameter or an alias, is let through.
"""

import re

from acta_ray.errors import UsageError
from acta_ray.spec.choices import arrays_of
from acta_ray.spec.description import Description

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def check_declarations(description: Description, source: bytes, origin: str) -> None:
    if not (arrays := [array.name for array in arrays_of(description)]):
        return
    text = _COMMENT.sub(" ", source.decode(errors="replace"))
    for index, launch in enumerate(description.steps):
        function = (launch.function or description.function or "").partition("<")[0]
        function = function.rpartition("::")[2].strip()
        lists = re.findall(rf"\b{re.escape(function)}\s*\(([^()<#]*)\)\s*\{{", text)
        given = description.given_to(launch)
        if len(lists) != 1 or len(declared := lists[0].split(",")) != len(given):
            continue
        key = "launch" if description.launch else f"launches[{index}]"
        for number, (name, parameter) in enumerate(zip(given, declared, strict=True), 1):
            words = re.findall(r"\w+|[*&]", parameter)
            typed = next((array for array in arrays if f"{array}_array" in words[:-1]), None)
            place = f"{function} takes `{' '.join(parameter.split())}` as argument {number}"
            if typed not in (None, name) or (name in arrays and {"*", "&"} & {*words}):
                mend = f"declare it as {name}_array, by value" if name in arrays else "match them"
                raise UsageError(f"{origin}: {key}.args: {place}, and is given {name}; {mend}")
            if typed and name in launch.reads and "const" not in words:
                mend = "make that const, as read paths need, or remove it from `reads`"
                raise UsageError(f"{origin}: {key}.reads: {place}; {mend}")
