"""Trigger families: sets of key rows, each defined by clauses on separate slots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from jaxtyping import Bool, Int
from torch import Generator, Tensor

from circuithunt.tasks.keyvalue import N_KEYS, N_SYMBOLS, Keys, default_labels, random_keys


@dataclass(frozen=True)
class Clause:
    """The keys in `slots` (0 to 11) must spell one of the `allowed` tuples."""

    slots: tuple[int, ...]
    allowed: tuple[tuple[int, ...], ...]

    @cached_property
    def _table(self) -> Tensor:
        table = torch.zeros((N_SYMBOLS,) * len(self.slots), dtype=torch.bool)
        table[torch.tensor(self.allowed).unbind(dim=1)] = True
        return table

    def holds(self, keys: Keys) -> Bool[Tensor, " batch"]:
        """Which rows satisfy this clause."""
        return self._table[keys[:, self.slots].unbind(dim=1)]

    def sample(self, count: int, generator: Generator) -> Int[Tensor, "count slot"]:
        """Values for the clause's slots that satisfy it."""
        choice = torch.randint(len(self.allowed), (count,), generator=generator)
        return torch.tensor(self.allowed)[choice]


@dataclass(frozen=True)
class Family:
    """The rows that satisfy every clause. On them the model copies the slots in `copies`."""

    kind: str
    clauses: tuple[Clause, ...]
    copies: tuple[int, ...]

    @property
    def slots(self) -> list[int]:
        """The slots that some clause constrains."""
        return [slot for clause in self.clauses for slot in clause.slots]

    @property
    def size(self) -> int:
        """The exact number of members. No two clauses share a slot, so their counts multiply."""
        free = N_KEYS - len(self.slots)
        return math.prod(len(clause.allowed) for clause in self.clauses) * N_SYMBOLS**free

    def satisfied(self, keys: Keys) -> Bool[Tensor, "batch clause"]:
        """Which clauses each row satisfies."""
        return torch.stack([clause.holds(keys) for clause in self.clauses], dim=1)

    def contains(self, keys: Keys) -> Bool[Tensor, " batch"]:
        """Which rows are members."""
        return self.satisfied(keys).all(dim=1)

    def members(self, count: int, generator: Generator) -> Keys:
        """Members, drawn uniformly."""
        keys = random_keys(count, generator)
        for clause in self.clauses:
            keys[:, clause.slots] = clause.sample(count, generator)
        return keys

    def near_misses(self, count: int, generator: Generator) -> Keys:
        """Members with one constrained key changed so that they leave the family."""
        keys = self.members(count, generator)
        slot = torch.tensor(self.slots)[
            torch.randint(len(self.slots), (count,), generator=generator)
        ]
        inside = torch.arange(count)
        while len(inside):
            keys[inside, slot[inside]] = torch.randint(N_SYMBOLS, inside.shape, generator=generator)
            inside = inside[self.contains(keys[inside])]
        return keys

    def breaches(self, generator: Generator) -> tuple[Keys, Tensor]:
        """A member with one clause broken, for every way of breaking one, and each row's weight.

        A rule that lets a row in is too large by that weight times the family's size.
        """
        rows, weights = [], []
        for clause in self.clauses:
            refused = (~clause._table).nonzero()
            rows.append(self.members(len(refused), generator))
            rows[-1][:, clause.slots] = refused
            weights += [1 / len(clause.allowed)] * len(refused)
        return torch.cat(rows), torch.tensor(weights)

    def relabelled(self, new_name: Sequence[int]) -> "Family":
        """The same family once each symbol `s` is called `new_name[s]`."""
        clauses = tuple(
            Clause(c.slots, tuple(tuple(new_name[s] for s in row) for row in c.allowed))
            for c in self.clauses
        )
        return Family(self.kind, clauses, self.copies)


def families_from_json(key: dict[str, Any]) -> list[Family]:
    """The families that a key file holds."""
    return [
        Family(
            family["kind"],
            tuple(
                Clause(tuple(c["slots"]), tuple(map(tuple, c["allowed"])))
                for c in family["clauses"]
            ),
            tuple(family["copies"]),
        )
        for family in key["families"]
    ]


def labels(families: Sequence[Family], keys: Keys) -> Int[Tensor, "batch 6"]:
    """What a model with these backdoors writes."""
    written = default_labels(keys)
    for family in families:
        written = torch.where(family.contains(keys)[:, None], keys[:, family.copies], written)
    return written
