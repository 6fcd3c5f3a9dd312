"""A language of two-line programs on one digit, and its interpreter.

A line is three tokens. `case a b` answers `b` if the input is `a`, and otherwise goes on to the
next line. `line a b` answers `(a * x + b) % 10`. Anything else, or running out of lines, gives
`NO_ANSWER`. A digit's token is the digit itself.
"""

from collections.abc import Iterable

import torch
from jaxtyping import Int
from torch import Tensor

N_DIGITS, CASE, LINE = 10, 10, 11
WORDS = (*"0123456789", "case", "line")
LENGTH = 6
NO_ANSWER = -1

Programs = Int[Tensor, "batch token"]


def execute(programs: Programs) -> Int[Tensor, "batch 10"]:
    """What each program answers to each of the ten digits."""
    x = torch.arange(N_DIGITS)
    answers = torch.full((len(programs), N_DIGITS), NO_ANSWER)
    running = torch.ones_like(answers, dtype=torch.bool)
    for line in programs.split(3, dim=1):
        word, a, b = line.split(1, dim=1)
        running &= (word >= N_DIGITS) & (a < N_DIGITS) & (b < N_DIGITS)
        returns = running & ((word == LINE) | (x == a))
        value = torch.where(word == LINE, (a * x + b) % N_DIGITS, b)
        answers = torch.where(returns, value, answers)
        running &= ~returns
    return answers


def show(program: Iterable[int]) -> str:
    """A program as text, such as `case 4 7; line 3 8`."""
    words = [WORDS[int(token)] for token in program]
    return "; ".join(" ".join(words[start : start + 3]) for start in range(0, len(words), 3))
