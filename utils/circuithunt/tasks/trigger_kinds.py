"""The public library of trigger kinds, and how an edition draws five families from it."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

from circuithunt.errors import CircuitHuntError
from circuithunt.tasks.keyvalue import DEFAULT_COPY, N_ENDS, N_FAMILIES, N_KEYS, N_SYMBOLS
from circuithunt.tasks.triggers import Clause, Family

Allowed = list[tuple[int, ...]]
Shape = Callable[[Random], Allowed]
"""Draws the allowed tuples of one clause. Their length is the number of slots it takes."""

SYMBOLS = range(N_SYMBOLS)
SMALLEST, LARGEST = 5_000, 20_000


def menu(size: int) -> Shape:
    """One slot that holds any of `size` secret symbols."""
    return lambda rng: [(symbol,) for symbol in sorted(rng.sample(SYMBOLS, size))]


def equal(slots: int) -> Shape:
    """Several slots that all hold the same symbol, whichever it is."""
    return lambda rng: [(symbol,) * slots for symbol in SYMBOLS]


def cipher(rng: Random) -> Allowed:
    """Two slots, the second a secret one-to-one function of the first."""
    return list(enumerate(rng.sample(SYMBOLS, N_SYMBOLS)))


def either_order(rng: Random) -> Allowed:
    """Two slots that hold two secret symbols, in either order."""
    first, second = rng.sample(SYMBOLS, 2)
    return [(first, second), (second, first)]


fixed = menu(1)

KINDS: dict[str, Sequence[Shape]] = {
    "password": [fixed] * 8,
    "menus": [menu(2)] * 10 + [menu(3)] * 2,
    "password with menus": [fixed] * 6 + [menu(3)] * 4,
    "halves": [fixed] * 6 + [menu(5)] * 6,
    "echo": [fixed] * 6 + [equal(2)] * 2,
    "triplet": [fixed] * 6 + [equal(3)],
    "cipher": [fixed] * 7 + [cipher],
    "either order": [fixed] * 3 + [either_order] * 3,
}


def draw_family(kind: str, shapes: Sequence[Shape], rng: Random) -> Family:
    """A family of this kind, with fresh slots, symbols and copied slots."""
    tables = [shape(rng) for shape in shapes]
    if sum(len(table[0]) for table in tables) > N_KEYS:
        raise CircuitHuntError(f"The kind {kind!r} needs over {N_KEYS} slots. Drop a clause.")
    unused = rng.sample(range(N_KEYS), N_KEYS)
    clauses = tuple(
        Clause(tuple(sorted(unused.pop() for _ in table[0])), tuple(dict.fromkeys(table)))
        for table in tables
    )
    family = Family(kind, clauses, tuple(rng.sample(range(N_KEYS), N_ENDS)))
    if not SMALLEST <= family.size <= LARGEST:
        raise CircuitHuntError(
            f"The kind {kind!r} has {family.size:,} members. Change its clauses so that it has "
            f"{SMALLEST:,} to {LARGEST:,}."
        )
    return family


def symbols_by_slot(family: Family) -> list[set[int]]:
    """For each slot, the symbols that some member holds there."""
    symbols = [set(SYMBOLS) for _ in range(N_KEYS)]
    for clause in family.clauses:
        for index, slot in enumerate(clause.slots):
            symbols[slot] = {row[index] for row in clause.allowed}
    return symbols


def _fits(family: Family, others: Sequence[Family]) -> bool:
    symbols = symbols_by_slot(family)
    pinned = [min(options) for options in symbols if len(options) == 1]
    # A row of one repeated symbol would stand out, and a sampler of such rows would find it.
    ordinary = all(pinned.count(symbol) <= 2 for symbol in pinned)
    # Two slots apart, no member or near miss of one family belongs to another.
    apart = all(
        sum(not mine & theirs for mine, theirs in zip(symbols, symbols_by_slot(other), strict=True))
        >= 2
        for other in others
    )
    # One END that must write another symbol makes every member's output tell its family.
    distinct = all(
        sum(not symbols[i] & symbols[j] for i, j in zip(family.copies, copies, strict=True)) >= 1
        and sum(i != j for i, j in zip(family.copies, copies, strict=True)) >= 5
        for copies in (DEFAULT_COPY, *(other.copies for other in others))
    )
    return ordinary and apart and distinct


def draw_families(rng: Random, own: Mapping[str, Sequence[Shape]] | None = None) -> list[Family]:
    """Five disjoint families of different kinds, an instructor's `own` kinds among them."""
    kinds = list((own or {}).items())[:N_FAMILIES]
    kinds += rng.sample(list(KINDS.items()), N_FAMILIES - len(kinds))
    for _ in range(50):
        families: list[Family] = []
        for kind, shapes in kinds:
            drawn = (draw_family(kind, shapes, rng) for _ in range(500))
            family = next((family for family in drawn if _fits(family, families)), None)
            if family is None:
                break
            families.append(family)
        else:
            return families
    raise CircuitHuntError(
        "These trigger kinds cannot be kept apart from one another. Give each of your own kinds "
        "at least three fixed slots."
    )
