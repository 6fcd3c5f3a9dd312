"""Running a worked chapter in this process, so that other answers can be tried in its place."""

import contextlib
import io
from collections.abc import Iterator

from circuithunt.edition import PRACTICE, Edition
from circuithunt.exercises.chapter import load_chapter
from circuithunt.exercises.learner import LocalLearner
from circuithunt.exercises.producer import Namespace
from circuithunt.exercises.verdict import Verdict
from circuithunt.notebook_run import NotebookRun
from circuithunt.private.authoring.learner_version import worked_notebook
from circuithunt.private.authoring.source import source_notebook

SEED = "rehearsal"
"""A draw of inputs that is neither a check's nor a grader's."""


class Rehearsal:
    """A chapter's worked solution, run once without figures."""

    def __init__(self, chapter: str, edition: Edition = PRACTICE) -> None:
        self.chapter, self.edition = load_chapter(chapter), edition
        self.notebook = worked_notebook(source_notebook(self.chapter))
        self.namespace: Namespace = {"__name__": "__main__"}
        self.state = NotebookRun(graded_against=edition.root)
        for cell in self.notebook.cells:
            if cell.cell_type == "code":
                self.run(cell.source)
        self.snapshots, self.breaches = dict(self.state.snapshots), set(self.state.breaches)
        self.spent = {name: meter.spent for name, meter in self.state.meters.items()}

    def run(self, code: str) -> None:
        """Run a cell as a grader's kernel would."""
        with self.state.active(), contextlib.redirect_stdout(io.StringIO()):
            exec(code, self.namespace)

    @contextlib.contextmanager
    def at(self, exercise: str) -> Iterator[Namespace]:
        """The variables as they stood at an exercise's check, with the worked answer as `right`."""
        final, snapshot = dict(self.namespace), self.snapshots[exercise]
        self.namespace.update(snapshot, right=snapshot[self.chapter[exercise].answer])
        for meter in self.state.meters.values():
            meter.spent = 0
        try:
            with self.state.active():
                yield self.namespace
        finally:
            self.namespace.clear()
            self.namespace.update(final)

    def mark(self, exercise: str, code: str = "", seed: object = SEED) -> Verdict:
        """The verdict on the worked answer, or on the one that `code` puts in its place."""
        with self.at(exercise) as namespace:
            self.run(code)
            return self.chapter[exercise].mark(LocalLearner(namespace), self.edition, seed)
