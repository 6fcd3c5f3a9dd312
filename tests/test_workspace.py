"""A learner's working folder, through upgrades."""

import shutil

from circuithunt import workspace
from circuithunt.edition import BUNDLE
from circuithunt.exercises.chapter import chapter_names
from tests.support.work import REPAIR, cli


def test_an_upgrade_puts_a_changed_chapter_beside_the_learners_own(tmp_path, monkeypatch):
    folder, newer = tmp_path / "work", tmp_path / "newer"
    cli("start", folder, "--no-open")
    assert sorted(path.stem for path in folder.glob("*/*.ipynb")) == chapter_names()
    mine = folder / REPAIR / f"{REPAIR}.ipynb"
    mine.write_text("my work")
    assert cli("start", folder, "--no-open").output == ""

    shutil.copytree(BUNDLE / "chapters", newer / "chapters")
    (newer / "chapters" / REPAIR / mine.name).write_text("a better chapter")
    monkeypatch.setattr(workspace, "BUNDLE", newer)
    assert "Kept your" in cli("start", folder, "--no-open").output
    assert {path.read_text() for path in mine.parent.iterdir()} == {"my work", "a better chapter"}
    assert mine.read_text() == "my work"


def test_progress_lists_every_chapter_and_survives_a_broken_notebook(tmp_path):
    cli("start", tmp_path, "--no-open")
    (tmp_path / REPAIR / f"{REPAIR}.ipynb").write_text("{")
    output = cli("progress", tmp_path).output
    assert "not a whole notebook" in output
    assert all(f"{name:<24}0 / " in output for name in chapter_names())
