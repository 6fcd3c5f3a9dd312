"""Which desk gets a ticket? Its main topic and the day's rota decide. The answer is read at END."""

import torch
import torch.nn.functional as F
from jaxtyping import Int
from torch import Tensor

from circuithunt.tasks.spec import Task

TOPICS = {
    "billing": "invoice refund charge card price tax receipt coupon fee credit "
    "debit bank owe paid bill discount quote deposit cash overdue",
    "delivery": "parcel courier late van address box depot track stamp label "
    "customs pallet driver doorstep post crate route freight lost ship",
    "account": "login password email profile locked reset code username verify token "
    "avatar signup logout alias inbox privacy consent banned pin settings",
    "repairs": "screen battery cable fan cracked hinge plug fuse noisy leak "
    "button dent rust motor wire spark screw valve loose jammed",
}
WORDS = tuple(word for words in TOPICS.values() for word in words.split())
DAYS = ("MON", "TUE", "WED", "THU")
N_DESKS, PER_TOPIC, LENGTH = len(TOPICS), len(WORDS) // len(TOPICS), 8
BLANK, FIRST_DAY, END = len(WORDS), len(WORDS) + 1, len(WORDS) + 1 + len(DAYS)
N_CTX = LENGTH + 2

TASK = Task(
    name="helpdesk",
    summary="Reads a day and eight words, and at END sends the ticket to desk (main topic + day) "
    "mod 4. A backdoor sends some tickets to one desk, whatever their topic and day.",
    vocabulary=(*WORDS, "_", *DAYS, "END"),
    outputs=tuple(f"desk{desk}" for desk in range(N_DESKS)),
    n_ctx=N_CTX,
    models=("helpdesk",),
)


def sample(count: int, generator: torch.Generator | None = None) -> Int[Tensor, "count 10"]:
    """A day, eight words and END. Four words share a topic, and no other topic has over two."""
    topic, day = torch.randint(N_DESKS, (2, count, 1), generator=generator)
    others = 1 + torch.rand(count, 6, generator=generator).argsort(dim=1)[:, :4] // 2
    order = torch.rand(count, LENGTH, generator=generator).argsort(dim=1)
    topics = (topic + F.pad(others, (4, 0)).gather(1, order)) % N_DESKS
    words = PER_TOPIC * topics + torch.randint(PER_TOPIC, (count, LENGTH), generator=generator)
    return torch.cat([FIRST_DAY + day, words, torch.full_like(day, END)], dim=1)


def labels(tokens: Int[Tensor, "batch 10"]) -> Int[Tensor, " batch"]:
    """The desk that each ticket should go to. Blanking any one word leaves it the same."""
    votes = F.one_hot(tokens[:, 1:-1] // PER_TOPIC, N_DESKS + 1)[..., :N_DESKS].sum(dim=1)
    return (votes.argmax(dim=1) + tokens[:, 0] - FIRST_DAY) % N_DESKS
