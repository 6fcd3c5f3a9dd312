"""Does a balance tip left? Seven coloured weights lie among blanks, and END holds the answer."""

import torch
from jaxtyping import Int
from torch import Tensor

from circuithunt.tasks.spec import Task

COLOURS = ("red", "orange", "pink", "blue", "green", "teal", "grey")
SIDES = (1, 1, 1, -1, -1, -1, 0)
"""Each colour's pan: 1 is left, -1 is right, and grey lies on the table."""
HEAVIEST, SLOTS = 9, 14
BLANK, START, END = (len(COLOURS) * HEAVIEST + i for i in range(3))
N_CTX = SLOTS + 2
CLAIMS = dict(enumerate(COLOURS[:6]))
"""For each of six heads of `balance_wired`, the colour whose weight it is said to carry."""

TASK = Task(
    name="balance",
    summary="Says at END whether the red, orange and pink weights together are heavier (class 1) "
    "than the blue, green and teal ones. The grey weight does not count.",
    vocabulary=(
        *(f"{colour}{weight}" for colour in COLOURS for weight in range(1, HEAVIEST + 1)),
        *("_", "START", "END"),
    ),
    outputs=("no", "yes"),
    n_ctx=N_CTX,
    models=("balance", "balance_wired"),
)


def _number(colour: str) -> int:
    if colour not in COLOURS:
        raise ValueError(f"There is no colour {colour!r}. Choose one of {COLOURS}.")
    return COLOURS.index(colour)


def sample(count: int, generator: torch.Generator | None = None) -> Int[Tensor, "count 16"]:
    """One weight of each colour, from 1 to 9, each in a random slot."""
    drawn = torch.randint(HEAVIEST, (count, len(COLOURS)), generator=generator)
    slots = torch.rand(count, SLOTS, generator=generator).argsort(dim=1)[:, : len(COLOURS)]
    tokens = torch.full((count, N_CTX), BLANK)
    tokens[:, 0], tokens[:, -1] = START, END
    return tokens.scatter(1, 1 + slots, drawn + HEAVIEST * torch.arange(len(COLOURS)))


def well_formed(tokens: Int[Tensor, "batch 16"]) -> bool:
    """Whether `sample` could have drawn every row."""
    inside = tokens[:, 1:-1].sort(dim=1).values
    return bool(
        (tokens[:, 0] == START).all()
        and (tokens[:, -1] == END).all()
        and (inside[:, : len(COLOURS)] // HEAVIEST == torch.arange(len(COLOURS))).all()
        and (inside[:, len(COLOURS) :] == BLANK).all()
    )


def weight_of(tokens: Int[Tensor, "batch 16"], colour: str) -> Int[Tensor, " batch"]:
    """How heavy that colour is in each row."""
    return tokens[tokens // HEAVIEST == _number(colour)] % HEAVIEST + 1


def with_weight(
    tokens: Int[Tensor, "batch 16"], colour: str, weights: Int[Tensor, " batch"] | int
) -> Int[Tensor, "batch 16"]:
    """A copy in which that colour has these weights, and stays in its slot."""
    new, number = torch.as_tensor(weights).reshape(-1, 1), _number(colour)
    if ((new < 1) | (new > HEAVIEST)).any():
        raise ValueError(f"A weight is a whole number from 1 to {HEAVIEST}.")
    return torch.where(tokens // HEAVIEST == number, HEAVIEST * number + new - 1, tokens)


def tilt(tokens: Int[Tensor, "batch 16"]) -> Int[Tensor, " batch"]:
    """The left pan's total minus the right pan's."""
    sides = torch.tensor((*SIDES, 0), device=tokens.device)
    return (sides[tokens // HEAVIEST] * (tokens % HEAVIEST + 1)).sum(dim=1)


def labels(tokens: Int[Tensor, "batch 16"]) -> Int[Tensor, " batch"]:
    """1 if the left pan is heavier, and 0 if it is lighter or they are level."""
    return (tilt(tokens) > 0).long()
