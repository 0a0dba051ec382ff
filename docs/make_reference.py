"""Write reference.md from the docstrings."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import sosreg
import sosreg.inference
from sosreg.shapes import Shape

MODULES = [
    sosreg,
    sosreg.inference,
    sosreg.production,
    sosreg.baselines,
    sosreg.plotting,
    sosreg.datasets,
    sosreg.yconvex,
]
INTERNAL = {
    "evaluate",
    "exact_map",
    "in_variables",
    "split",
    "map_rows",
    "matrices",
    "options",
    "pieces",
    "renamed",
    "require_inside",
    "rows",
    "scale",
    "sections",
}
PATH = Path(__file__).with_name("reference.md")


def markdown(docstring):
    """A numpydoc text, with each section's entries as a list."""
    summary, *sections = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", docstring)
    parts = [summary]
    for title, body in zip(sections[::2], sections[1::2]):
        if title in ("Parameters", "Attributes", "Returns", "Raises"):
            body = re.sub(r"^(\S.*?) : (.*)$", r"`\1` (\2)", body, flags=re.MULTILINE)
            body = re.sub(r"^(\S.*)(\n +)?", lambda m: f"- {m[1]}{': ' if m[2] else ''}", body, flags=re.MULTILINE)
        parts.append(f"*{title}*\n\n{body}")
    return "\n\n".join(parts)


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain))


def members(kind):
    """The documented public members that sosreg defines, and not scikit-learn."""
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("sosreg")]
    found = {name: member for base in own for name, member in vars(base).items()}
    for name, member in found.items():
        function = getattr(member, "__func__", getattr(member, "fn", member))
        is_attribute = isinstance(member, property | cached_property)
        is_public = name == "__call__" or not (re.fullmatch(r"_.*|set_\w+_request", name) or name in INTERNAL)
        if is_public and (is_attribute or inspect.isfunction(function)) and function.__doc__:
            arguments = "" if is_attribute else signature(function).replace("(cls, ", "(")
            yield name, arguments, inspect.cleandoc(function.__doc__)


def reference():
    parts = ["# Reference\n\nGenerated from the docstrings by `make reference`."]
    for module in MODULES:
        parts.append(f"## {module.__name__}")
        seen = set()
        for name in module.__all__:
            if module is not sosreg and name in sosreg.__all__:
                continue
            item = getattr(module, name)
            parts += [f"### `{name}{signature(item)}`", markdown(inspect.getdoc(item))]
            for member in members(item) if inspect.isclass(item) and not issubclass(item, Shape) else ():
                if member not in seen:  # an inherited member stands once, under the first class that has it
                    seen.add(member)
                    parts += [f"#### `{name}.{member[0]}{member[1]}`", markdown(member[2])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
