"""Every chapter's judges, on the worked answer and on the others in tests/answers."""

import importlib
from itertools import takewhile

import pytest

from circuithunt.exercises.chapter import chapter_names, load_chapter
from circuithunt.exercises.learner import LocalLearner
from circuithunt.private.authoring.rehearsal import SEED
from tests.support.rehearsals import rehearse

pytestmark = pytest.mark.slow
JUNK = ("float('nan')", "0", "'yes'", "[]", "{}", "[[0.0]]", "[None, 1]", "{'a': 10**400}")


def table(chapter, name):
    return getattr(importlib.import_module(f"tests.answers.ch{chapter}"), name, [])


def cases(rows_of):
    """A chapter's cases share a worker, so that its worked notebook runs once."""
    return [
        pytest.param(
            chapter, *row, id=f"{chapter}-{row[0]}-{i}", marks=pytest.mark.xdist_group(chapter)
        )
        for chapter in chapter_names()
        for i, row in enumerate(rows_of(chapter))
    ]


EVERY = cases(lambda chapter: [(name,) for name in load_chapter(chapter).exercises])


@pytest.mark.parametrize(("chapter", "exercise"), EVERY)
def test_worked_answer_earns_full_marks(chapter, exercise):
    rehearsal = rehearse(chapter)
    verdict = rehearsal.mark(exercise)  # test_chapters has the check's draw, and the grader's
    assert verdict.share == 1, verdict.message
    assert not rehearsal.breaches


@pytest.mark.parametrize(("chapter", "exercise", "code"), cases(lambda c: table(c, "RIGHT")))
def test_right_answer_written_another_way_earns_full_marks(chapter, exercise, code):
    verdict = rehearse(chapter).mark(exercise, code)
    assert verdict.share == 1, verdict.message


@pytest.mark.parametrize(
    ("chapter", "exercise", "code", "words"), cases(lambda c: table(c, "WRONG"))
)
def test_likely_mistake_earns_nothing_and_is_explained(chapter, exercise, code, words):
    verdict = rehearse(chapter).mark(exercise, code)
    assert load_chapter(chapter)[exercise].score(verdict) == 0, verdict.message
    assert words in verdict.message


@pytest.mark.parametrize(
    ("chapter", "exercise", "code", "low", "high"), cases(lambda c: table(c, "PARTIAL"))
)
def test_partly_right_answer_earns_part(chapter, exercise, code, low, high):
    verdict = rehearse(chapter).mark(exercise, code)
    assert low <= verdict.share <= high, verdict.message


@pytest.mark.parametrize(("chapter", "exercise"), EVERY)
def test_junk_earns_nothing_and_breaks_no_judge(chapter, exercise):
    rehearsal, declared = rehearse(chapter), load_chapter(chapter)[exercise]
    is_function = callable(rehearsal.snapshots[exercise][declared.answer])
    for junk in JUNK[: 1 if declared.flag and is_function else None]:  # a labeler is slow to start
        if is_function or junk != "0":  # 0 can be the right number
            code = f"{declared.answer} = {'lambda *a, **k: ' * is_function}{junk}"
            assert rehearsal.mark(exercise, code).share == 0, code


@pytest.mark.parametrize("chapter", chapter_names())
def test_every_exercise_has_other_answers_on_file(chapter):
    exercises = load_chapter(chapter).exercises
    for name in ("RIGHT", "WRONG"):
        covered = {exercises[row[0]].answer for row in table(chapter, name)}
        assert covered == {exercise.answer for exercise in exercises.values()}, name


OTHER_FORMS = {
    "lists": "lambda x: x.tolist()",
    "arrays": "lambda x: x.detach().double().numpy() if x.is_floating_point() else x.numpy()",
    "rows": "lambda x: list(x) if x.ndim else x",
}
IN_ANOTHER_FORM = """import torch as _torch, torch.utils._pytree as _tree
_tensors = []
def _convert(value, _form={form}):
    return _tree.tree_map_only(_torch.Tensor, lambda x: _tensors.append(1) or _form(x), value)
def _converting(*a, _right=right, **k):
    return _convert(_right(*a, **k))
{answer} = _converting if callable(right) else _convert(right)"""


@pytest.mark.parametrize(("chapter", "exercise"), EVERY)
def test_no_answer_that_a_check_accepts_crashes_the_cells_that_use_it(chapter, exercise):
    rehearsal, declared = rehearse(chapter), load_chapter(chapter)[exercise]
    codes = [code for name, code in table(chapter, "RIGHT") if name == exercise]
    codes += [
        IN_ANOTHER_FORM.format(form=form, answer=declared.answer) for form in OTHER_FORMS.values()
    ]
    cells = [c for c in rehearsal.notebook.cells if c.cell_type == "code"]
    after = cells[[c.id for c in cells].index(exercise) + 1 :]
    shown = list(takewhile(lambda c: not c.id.startswith("answer-"), after))
    while shown and declared.answer not in shown[-1].source:
        shown.pop()
    for code in codes if shown else ():
        with rehearsal.at(exercise) as names:
            rehearsal.run(code)
            rehearsal.run(f"hunt.check({exercise!r})")
            accepted = declared.mark(LocalLearner(names), rehearsal.edition, SEED).share == 1
            # An answer that holds no tensor is the worked one in every form, and that has run.
            if accepted and names.get("_tensors") != []:
                for cell in shown:
                    rehearsal.run(cell.source)
