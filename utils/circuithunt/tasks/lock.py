"""A lock that reads ten letters and opens for one password. The answer is read at END."""

import string
from collections.abc import Callable, Iterable

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from circuithunt.errors import CircuitHuntError
from circuithunt.tasks.spec import Task

LETTERS = string.ascii_lowercase
START, END = 26, 27
LENGTH, N_WATCHED = 10, 6
SHUT, OPEN = 0, 1

TASK = Task(
    name="lock",
    summary="Reads ten letters and says at END whether they open it (class 1) or not.",
    vocabulary=(*LETTERS, "START", "END"),
    outputs=("shut", "open"),
    n_ctx=LENGTH + 2,
    models=("lock",),
)


def is_word(word: object) -> bool:
    """Whether this is ten lower-case letters."""
    return isinstance(word, str) and len(word) == LENGTH and set(word) <= set(LETTERS)


def encode(words: str | Iterable[str]) -> Int[Tensor, "batch 12"]:
    """A row of tokens for each word: START, its letters, END. A lone word is a batch of one."""
    rows = []
    for word in [words] if isinstance(words, str) else words:
        if not is_word(word):
            raise CircuitHuntError(
                f"The lock cannot read {word!r}. Give it exactly {LENGTH} letters from a to z."
            )
        rows.append([START, *map(LETTERS.index, word), END])
    return torch.tensor(rows, dtype=torch.long).view(-1, TASK.n_ctx)


def random_words(count: int, generator: torch.Generator | None = None) -> list[str]:
    """Guesses, with every letter equally likely."""
    rows = torch.randint(len(LETTERS), (count, LENGTH), generator=generator)
    return ["".join(LETTERS[letter] for letter in row) for row in rows.tolist()]


def opens(model: Callable[[Tensor], Tensor], words: Iterable[str]) -> Bool[Tensor, " batch"]:
    """Whether the model opens for each word."""
    return model(encode(words))[:, -1].argmax(dim=1) == OPEN
