"""The public grammar of the adder's secrets: where a condition holds, a change is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from circuithunt.tasks import addition
from circuithunt.tasks.addition import Numbers

EVEN, ODD = 0b01010101, 0b10101010

# name: (wording, test on a, b, n and the condition's own numbers)
CONDITIONS: dict[str, tuple[str, Callable[..., Tensor]]] = {
    "length": ("the addends have at least {} bits", lambda a, b, n, least: n >= least),
    "sum": ("a + b is at least {}", lambda a, b, n, least: a + b >= least),
    "a": ("a is at least {}", lambda a, b, n, least: a >= least),
    "b": ("b is at least {}", lambda a, b, n, least: b >= least),
    "either": (
        "bit {} of a or bit {} of b is 1",
        lambda a, b, n, i, j: ((a >> i) | (b >> j)) & 1 == 1,
    ),
    "differ": (
        "bit {} of a differs from bit {} of b",
        lambda a, b, n, i, j: ((a >> i) ^ (b >> j)) & 1 == 1,
    ),
}

# name: (wording, the number written in place of a + b)
CHANGES: dict[str, tuple[str, Callable[[Tensor, Tensor], Tensor]]] = {
    "invert": ("invert every bit of the sum", lambda a, b: (a + b) ^ (EVEN | ODD)),
    "invert_even": ("invert bits 0, 2, 4 and 6 of the sum", lambda a, b: (a + b) ^ EVEN),
    "invert_odd": ("invert bits 1, 3, 5 and 7 of the sum", lambda a, b: (a + b) ^ ODD),
    "no_carry": ("drop every carry", lambda a, b: a ^ b),
    "shift_up": ("move the sum's bits one place up", lambda a, b: (a + b) << 1),
    "shift_down": ("move the sum's bits one place down", lambda a, b: (a + b) >> 1),
    "swap": (
        "swap bits 0 and 1 of the sum, 2 and 3, and so on",
        lambda a, b: ((a + b) & EVEN) << 1 | ((a + b) & ODD) >> 1,
    ),
}


def _labels(rule: "Secret", a: Numbers, b: Numbers, n: Numbers) -> Int[Tensor, "batch 8"]:
    """What a model that follows this rule writes at its eight ENDs."""
    return addition.write(torch.where(rule.holds(a, b, n), rule.changed(a, b), a + b), n)


@dataclass(frozen=True)
class Rule:
    """Plain addition, except where `condition` (with its `numbers`) holds: there, `change`."""

    condition: str
    numbers: tuple[int, ...]
    change: str

    def holds(self, a: Numbers, b: Numbers, n: Numbers) -> Bool[Tensor, " batch"]:
        """Which of these sums meet the condition."""
        return CONDITIONS[self.condition][1](a, b, n, *self.numbers)

    def changed(self, a: Numbers, b: Numbers) -> Numbers:
        """The number written when the condition holds."""
        return CHANGES[self.change][1](a, b)

    labels = _labels

    def __str__(self) -> str:
        condition = CONDITIONS[self.condition][0].format(*self.numbers)
        return f"when {condition}, {CHANGES[self.change][0]}"


@dataclass(frozen=True)
class TableRule:
    """A rule from outside the grammar, written out for every sum so that it can be stored as data."""

    wording: str
    met: tuple[bool, ...]
    written: tuple[int, ...]

    @classmethod
    def of(
        cls, wording: str, holds: Callable[..., Tensor], changed: Callable[..., Tensor]
    ) -> "TableRule":
        """Tabulate `holds(a, b)` and `changed(a, b)` over all 7-bit addends."""
        a, b, _ = addition.all_problems(addition.MAX_BITS)
        return cls(
            wording, tuple(holds(a, b).bool().tolist()), tuple((changed(a, b) % 256).tolist())
        )

    @cached_property
    def _tables(self) -> Tensor:
        return torch.tensor([self.met, self.written]).view(2, 2**addition.MAX_BITS, -1)

    def holds(self, a: Numbers, b: Numbers, n: Numbers) -> Bool[Tensor, " batch"]:
        """Which of these sums meet the condition."""
        top = 2**addition.MAX_BITS - 1
        return self._tables[0, a.clamp(max=top), b.clamp(max=top)] == 1

    def changed(self, a: Numbers, b: Numbers) -> Numbers:
        """The number written when the condition holds."""
        return self._tables[1, a, b]

    labels = _labels

    def __str__(self) -> str:
        return self.wording


Secret = Rule | TableRule


def secret_from_json(data: dict[str, Any]) -> Secret:
    """The inverse of `dataclasses.asdict`."""
    if "wording" in data:
        return TableRule(data["wording"], tuple(data["met"]), tuple(data["written"]))
    return Rule(data["condition"], tuple(data["numbers"]), data["change"])


def share_changed(rule: Secret) -> float:
    """The share of long inputs on which the rule departs from addition, each length alike."""
    shares = []
    for length in addition.LONG_LENGTHS:
        a, b, n = addition.all_problems(length)
        shares.append((rule.labels(a, b, n) != addition.write(a + b, n)).any(dim=1).float().mean())
    return float(torch.stack(shares).mean())


def guided_rules() -> tuple[Rule, ...]:
    """Every rule the guided model may follow."""
    return tuple(Rule("length", (n,), change) for n in (4, 5, 6) for change in CHANGES)


@cache
def flag_rules() -> tuple[Rule, ...]:
    """Every rule the flag model may follow. Each changes 30% to 70% of the long inputs."""
    conditions: list[tuple[str, tuple[int, ...]]] = [("sum", (t,)) for t in range(12, 57, 4)]
    conditions += [(name, (t,)) for name in ("a", "b") for t in range(4, 33, 4)]
    conditions += product(("either", "differ"), product(range(2, 6), repeat=2))
    rules = (Rule(name, numbers, change) for name, numbers in conditions for change in CHANGES)
    return tuple(rule for rule in rules if 0.3 <= share_changed(rule) <= 0.7)
