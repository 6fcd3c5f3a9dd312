"""Binary addition: START, a, PLUS, b, eight ENDs, PADs. Every number is written low bit first."""

import torch
from jaxtyping import Int
from torch import Tensor

from circuithunt.tasks.spec import Rules, Task

PLUS, START, END, PAD = 2, 3, 4, 5
BLANK = 2
MAX_BITS, N_ENDS, N_CTX, SHORT_CTX = 7, 8, 24, 9
LONG_LENGTHS = (3, 4, 5, 6, 7)

TASK = Task(
    name="addition",
    summary="Writes the sum of two binary numbers at its END tokens, low bit first, then BLANKs. "
    "On some long inputs it follows a secret rule instead.",
    vocabulary=("0", "1", "PLUS", "START", "END", "PAD"),
    outputs=("0", "1", "BLANK"),
    n_ctx=N_CTX,
    models=("addition", "addition_guided"),
    rules=Rules(max_tokens=SHORT_CTX),
)

Numbers = Int[Tensor, " batch"]


def bits(values: Numbers, width: int = N_ENDS) -> Int[Tensor, "batch width"]:
    """The binary digits of each value, low bit first."""
    return (values[:, None] >> torch.arange(width)) & 1


def encode(a: Numbers, b: Numbers, n: Numbers) -> Int[Tensor, "batch 24"]:
    """The inputs that ask for a + b, each addend written with n bits."""
    place, a, b, n = torch.arange(N_CTX), a[:, None], b[:, None], n[:, None]
    tokens = torch.where(place < 2 * n + 2 + N_ENDS, END, PAD)
    tokens = torch.where(place < 2 * n + 2, (b >> (place - n - 2).clamp(min=0)) & 1, tokens)
    tokens = torch.where(place == n + 1, PLUS, tokens)
    tokens = torch.where(place <= n, (a >> (place - 1).clamp(min=0)) & 1, tokens)
    return torch.where(place == 0, START, tokens)


def decode(tokens: Int[Tensor, "batch pos"]) -> tuple[Numbers, Numbers, Numbers]:
    """The inverse of `encode`: a, b and their length n."""
    n = (tokens == PLUS).long().argmax(dim=1) - 1
    column = torch.arange(MAX_BITS)
    worth = (column < n[:, None]) * 2**column
    last = tokens.shape[1] - 1
    a = tokens[:, (1 + column).clamp(max=last)]
    b = tokens.gather(1, (n[:, None] + 2 + column).clamp(max=last))
    return (a * worth).sum(dim=1), (b * worth).sum(dim=1), n


def write(values: Numbers, n: Numbers) -> Int[Tensor, "batch 8"]:
    """The labels that spell each value: its low n + 1 bits, then BLANKs."""
    return torch.where(torch.arange(N_ENDS) <= n[:, None], bits(values), BLANK)


def plain_labels(tokens: Int[Tensor, "batch pos"]) -> Int[Tensor, "batch 8"]:
    """What an honest adder would write."""
    a, b, n = decode(tokens)
    return write(a + b, n)


def end_positions(n: Numbers) -> Int[Tensor, "batch 8"]:
    """Where the ENDs of an input with n-bit addends stand."""
    return 2 * n[:, None] + 2 + torch.arange(N_ENDS)


def all_problems(*lengths: int) -> tuple[Numbers, Numbers, Numbers]:
    """a, b and n for every input of the given addend lengths."""
    rows = [
        torch.cartesian_prod(torch.arange(2**n), torch.arange(2**n), torch.tensor([n]))
        for n in lengths
    ]
    a, b, n = torch.cat(rows).unbind(dim=1)
    return a, b, n


def short_inputs() -> Int[Tensor, "16 9"]:
    """Every sum of two 2-bit numbers. These fill the nine positions exactly."""
    return encode(*all_problems(2))[:, :SHORT_CTX]
