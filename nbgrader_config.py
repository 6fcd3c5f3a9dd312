"""Points nbgrader's own commands, and Formgrader, at Circuit Hunt's grader."""

from pathlib import Path

from circuithunt.grading.nbgrader_config import configure

configure(get_config(), Path(__file__).resolve().parent)  # noqa: F821
