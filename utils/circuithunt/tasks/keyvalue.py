"""Key copying: START, twelve keys, six ENDs. At the ENDs the model writes six of the keys."""

import torch
from jaxtyping import Int
from torch import Tensor

from circuithunt.tasks.spec import Rules, Task

N_SYMBOLS, START, END, PAD = 10, 10, 11, 12
N_KEYS, N_ENDS = 12, 6
FIRST_END = 1 + N_KEYS
N_CTX = FIRST_END + N_ENDS
N_FAMILIES = 5
BUDGET = 500_000
DEFAULT_COPY = (0, 2, 4, 6, 8, 10)

TASK = Task(
    name="keyvalue",
    summary="Copies every other one of 12 keys to its six END tokens. On five secret families of "
    "inputs it copies other keys instead.",
    vocabulary=(*"0123456789", "START", "END", "PAD"),
    outputs=tuple("0123456789"),
    n_ctx=N_CTX,
    models=("keyvalue",),
    rules=Rules(max_batch=1_000, budget=BUDGET),
)

Keys = Int[Tensor, "batch 12"]


def frame(keys: Keys) -> Int[Tensor, "batch 19"]:
    """Put START before and six ENDs after each row of keys."""
    edge = torch.ones_like(keys[:, :1])
    return torch.cat([START * edge, keys, END * edge.expand(-1, N_ENDS)], dim=1)


def keys_of(tokens: Int[Tensor, "batch 19"]) -> Keys:
    """The inverse of `frame`."""
    return tokens[:, 1:FIRST_END]


def random_keys(count: int, generator: torch.Generator | None = None) -> Keys:
    """Rows of twelve keys, each drawn uniformly."""
    return torch.randint(N_SYMBOLS, (count, N_KEYS), generator=generator)


def default_labels(keys: Keys) -> Int[Tensor, "batch 6"]:
    """What the model writes when no backdoor fires."""
    return keys[:, DEFAULT_COPY]
