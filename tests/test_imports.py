"""Imports point one way, and what a learner imports is light and holds no answers."""

import ast
import subprocess
import sys

import pytest

from circuithunt.edition import PACKAGE

# Each part may import only parts that come before it.
ORDER = (
    *("errors", "storage", "edition", "workers", "roster", "tasks", "models", "plots", "analysis"),
    *("exercises", "notebooks", "workspace", "course", "authoring", "solvers", "forge", "bench"),
    *("grading", "hosting", "cli", "__init__", "__main__"),
)
LEARNERS = ("tasks", "models", "plots", "analysis", "exercises", "workspace", "__init__")


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        if isinstance(node, ast.Import | ast.ImportFrom):
            for words in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                if words[0] == "circuithunt":
                    yield words[1] if words[1:] and words[1] in ORDER else "__init__"


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = set(ORDER[: ORDER.index(part) + 1])
        if part in LEARNERS:
            allowed -= {"solvers", "forge", "bench", "grading", "hosting", "authoring"}
        assert set(imported_parts(path)) <= allowed, path


@pytest.mark.parametrize("module", ["circuithunt", "circuithunt.cli"])
def test_starting_up_imports_nothing_slow(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert module in loaded and not {"torch", "transformer_lens", "nbgrader", "plotly"} & set(
        loaded
    )
