"""The manual's code, the notebooks and the comparison scripts all run, at a small size."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]
NOTEBOOKS = [path for path in sorted(ROOT.glob("examples/*.py")) if "# %%" in path.read_text("utf-8")]


def run(script, *arguments, folder):
    environment = os.environ | {"SOSREG_QUICK": "1", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, script, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), flags=re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page.name, "exec"), {})


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert script["PATH"].read_text("utf-8") == script["reference"](), "run `make reference`"


def test_the_demo_proves_its_shapes(tmp_path):
    assert run(ROOT / "examples" / "demo.py", folder=tmp_path).endswith("integer arithmetic: True\n")


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_open_and_run(notebook, tmp_path):
    assert {cell.cell_type for cell in jupytext.read(notebook).cells} >= {"code", "markdown"}
    assert run(notebook, folder=tmp_path)


@pytest.mark.parametrize("name", ["synthetic", "consistency", "peers", "klems_splits"])
def test_comparisons_print_a_table_and_draw_a_figure(name, tmp_path, request):
    data = [request.getfixturevalue("data_folder") / "us_klems.csv"] if name == "klems_splits" else []
    script = ROOT / "examples" / "comparisons" / f"{name}.py"
    assert run(script, *data, "--quick", "--figure", "figure.png", folder=tmp_path)
    assert (tmp_path / "figure.png").stat().st_size > 1000


@pytest.mark.parametrize("name", ["speed", "calls", "yconvex", "solver_costs", "inference", "additive"])
def test_benchmarks_run(name, tmp_path):
    assert run(ROOT / "examples" / "comparisons" / f"{name}.py", "--quick", folder=tmp_path)
