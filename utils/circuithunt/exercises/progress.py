"""A learner's progress over all chapters, read from the check results saved in their notebooks."""

import json
from dataclasses import dataclass
from pathlib import Path

from IPython.display import display

from circuithunt.edition import being_graded
from circuithunt.exercises import cards
from circuithunt.exercises.chapter import Chapter, chapter_names, load_chapter
from circuithunt.exercises.session import METADATA_KEY


@dataclass(frozen=True)
class Progress:
    """The scores last saved for one chapter, by exercise."""

    chapter: Chapter
    scores: dict[str, float]

    @property
    def total(self) -> float:
        """Points earned."""
        return round(sum(self.scores.values()), 2)

    def __str__(self) -> str:
        flags = [e for e in self.chapter.exercises.values() if e.flag]
        captured = sum(self.scores.get(flag.id) == flag.points for flag in flags)
        return f"{self.total:g} / {self.chapter.points} points, {captured} / {len(flags)} flags"


def _saved_scores(path: Path, chapter: Chapter) -> dict[str, float]:
    try:
        outputs = [
            o for cell in json.loads(path.read_bytes())["cells"] for o in cell.get("outputs", ())
        ]
    except (ValueError, KeyError, TypeError):
        print(f"Passing over {path}: it is not a whole notebook.")
        return {}
    saved = [output.get("metadata", {}).get(METADATA_KEY) for output in outputs]
    return {s["exercise"]: s["score"] for s in saved if s and s["exercise"] in chapter.exercises}


def read_progress(folder: Path) -> list[Progress]:
    """For each chapter, the best of the notebooks in its folder."""
    rows = []
    for chapter in map(load_chapter, chapter_names()):
        paths = [*folder.glob(f"{chapter.name}/*.ipynb"), *folder.glob(f"*{chapter.name}*.ipynb")]
        found = [Progress(chapter, _saved_scores(path, chapter)) for path in paths]
        rows.append(max(found, key=lambda row: row.total, default=Progress(chapter, {})))
    return rows


def show_progress(folder: str | Path) -> None:
    """Draw the table in a notebook. A graded kernel has no chapters to list, and draws none."""
    if being_graded():
        return
    rows = read_progress(Path(folder))
    cell = '<td style="text-align:left">{}</td>'
    page = "".join(
        "<tr>"
        + "".join(
            map(cell.format, (row.chapter.name, cards.bar(row.total / row.chapter.points), row))
        )
        + "</tr>"
        for row in rows
    )
    text = "\n".join(f"{row.chapter.name}: {row}" for row in rows)
    display({"text/plain": text, "text/html": f"<table>{page}</table>"}, raw=True)
