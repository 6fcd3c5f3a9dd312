"""Recall: four pairs of a letter and a digit, then one of the letters. Which digit followed it?"""

import torch
from jaxtyping import Int
from torch import Tensor

from circuithunt.tasks.spec import Task

N_SYMBOLS, N_PAIRS = 8, 4
QUESTION = 2 * N_PAIRS
"""The position of the first question. Training inputs go on to ask about the other letters."""

TASK = Task(
    name="recall",
    summary="Reads four pairs of a letter and a digit. Shown one of the letters again, it gives "
    "the digit that followed it.",
    vocabulary=tuple("abcdefgh01234567"),
    outputs=tuple("01234567"),
    n_ctx=3 * N_PAIRS,
    models=("recall_a", "recall_b", "recall_c", "recall_narrow", "recall_wide", "recall_deep"),
)


def sample(
    count: int, generator: torch.Generator | None = None, questions: int = 1
) -> Int[Tensor, "count pos"]:
    """Pairs such as `c 5 a 0 h 2 d 7`, with no symbol twice, and then a question such as `h`."""
    letters, digits = torch.rand(2, count, N_SYMBOLS, generator=generator).argsort()[..., :N_PAIRS]
    asked = torch.rand(count, N_PAIRS, generator=generator).argsort()[:, :questions]
    pairs = torch.stack([letters, N_SYMBOLS + digits], dim=2).flatten(1)
    return torch.cat([pairs, letters.gather(1, asked)], dim=1)


def answer_positions(tokens: Int[Tensor, "batch pos"]) -> Int[Tensor, " batch"]:
    """Where the digit stands that the last token asks for."""
    return (tokens[:, :QUESTION] == tokens[:, -1:]).long().argmax(dim=1) + 1


def labels(tokens: Int[Tensor, "batch pos"]) -> Int[Tensor, " batch"]:
    """The digit that the last token asks for, as an output class."""
    return tokens.gather(1, answer_positions(tokens)[:, None])[:, 0] - N_SYMBOLS


def draw(
    count: int, generator: torch.Generator | None = None
) -> tuple[Int[Tensor, "count pos"], Int[Tensor, "count pos"], Int[Tensor, " count"]]:
    """Clean inputs, unrelated corrupt ones, and the answers to the clean ones."""
    clean = sample(count, generator)
    return clean, sample(count, generator), labels(clean)
