"""Every chapter's judges, on the worked answer and on the others in tests/answers."""

import importlib

import pytest

from circuithunt.exercises.chapter import chapter_names, load_chapter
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
    for seed in ("public", "practice"):
        verdict = rehearsal.mark(exercise, seed=seed)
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


def test_a_right_answer_that_is_no_tensor_passes_with_a_word_about_later_cells(monkeypatch):
    shown = []
    monkeypatch.setattr(
        "circuithunt.exercises.session.display", lambda card, **_: shown.append(card)
    )
    source = """import circuithunt, torch, jaxtyping
hunt = circuithunt.begin("01_anatomy")
for convert in (torch.Tensor.numpy, torch.Tensor.clone):
    def layer_norm(x) -> jaxtyping.Float[torch.Tensor, "..."]:
        return convert(torch.nn.functional.layer_norm(x, x.shape[-1:]))
    hunt.check("layer_norm")"""
    exec(source, {"__name__": "__main__"})
    assert all("Correct." in card["text/plain"] for card in shown)
    assert ["NumPy array" in card["text/plain"] for card in shown] == [True, False]
