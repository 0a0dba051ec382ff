"""The package's imports, wherever in a file they stand."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "sosreg").rglob("*.py")
}


def imports_of(path):
    found = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {member if member in FILES else node.module for member in members}
    return found & set(FILES)


GRAPH = {module: imports_of(path) for module, path in FILES.items()}


@cache
def reachable(module):
    return {module}.union(*map(reachable, GRAPH[module]))


def test_no_import_forms_a_cycle():
    assert sorted(TopologicalSorter(GRAPH).static_order()) == sorted(FILES)


def test_the_proof_checker_knows_no_solver():
    used = reachable("sosreg.sos.certificate")
    assert "sosreg.sos.proof" in used and not any(module.startswith("sosreg.solvers") for module in used)
