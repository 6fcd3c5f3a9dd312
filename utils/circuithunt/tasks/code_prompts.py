"""Unfinished Python whose next name can be read off the syntax tree.

A template is a format string. `{right}` is the name that should come next, `{wrong}` is its rival,
and `{a}`, `{b}` and `{c}` are bystanders. Every name is one token, so a template's prompts line up.
"""

from string import Formatter
from typing import Any

import torch
from jaxtyping import Int
from torch import Tensor

from circuithunt.errors import CircuitHuntError

FIELDS = ("right", "wrong", "a", "b", "c")
# Each is a single token for both models, with or without a space before it.
NAMES = (
    *("file", "size", "name", "path", "data", "mode", "text", "user", "port", "host", "key"),
    *("value", "index", "count", "color", "width", "height", "title", "label", "model", "query"),
    *("token", "source", "target", "limit", "shape", "state", "image", "line", "node", "item"),
    *("word", "page", "date", "body", "rate", "depth", "score", "level"),
)
TEMPLATES = {
    "docstring": 'def load(self, {a}, {right}, {wrong}):\n    """\n    :param {a}:\n    :param',
    "call": "def load({a}, {b}, {right}, {wrong}):\n    return read({a}, {b},",
    "loop": "for {wrong} in xs:\n    total += {wrong}\nfor {right} in ys:\n    total +=",
    "nested loop": "for {right} in xs:\n    for {wrong} in ys:\n        n += {wrong}\n    n +=",
    "type hints": (
        'def load({a}: int, {right}: int, {wrong}: int):\n    """\n    :param {a}:\n    :param'
    ),
    "shuffled": (
        'def load(self, {a}, {wrong}, {right}):\n    """\n'
        "    :param {wrong}:\n    :param {a}:\n    :param"
    ),
    "skipped": 'def load(self, {right}, {a}, {wrong}):\n    """\n    :param {a}:\n    :param',
}


def check_template(template: str) -> None:
    """Raise, with the remedy, unless the template can make clean and corrupted prompts."""
    try:
        parts = [part for part in Formatter().parse(template) if part[1] is not None]
    except ValueError as error:
        raise CircuitHuntError(
            "The template has a stray brace. Write a literal one twice, as {{ or }}."
        ) from error
    for before, field, style, conversion in parts:
        if field not in FIELDS or style or conversion:
            raise CircuitHuntError(
                "A template's only fields are {right}, {wrong}, {a}, {b} and {c}, written just so."
            )
        if field in FIELDS[:2] and not before.endswith(" "):
            raise CircuitHuntError(
                f"Put a space before every {{{field}}}. Without one, the name is another token."
            )
    if not {field for _, field, _, _ in parts} >= set(FIELDS[:2]):
        raise CircuitHuntError(
            "A template needs both {right} and {wrong}. Give the text itself, with its fields "
            'still in it, such as TEMPLATES["docstring"].'
        )


def sample(
    tokenizer: Any, template: str, count: int, generator: torch.Generator
) -> tuple[Int[Tensor, "batch pos"], Int[Tensor, "batch 2"]]:
    """`count` prompts, each opened by the start token, and their right and wrong next tokens."""
    check_template(template)

    def encode(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False))

    # A name that the template already uses would give the model a second place to look.
    bare = template.format_map(dict.fromkeys(FIELDS, ""))
    free = [name for name in NAMES if name not in bare]
    if count < 1 or len(free) < len(FIELDS):
        raise CircuitHuntError("Ask for one prompt or more, and leave five of NAMES unused.")
    prompts, answers = [], []
    for _ in range(count):
        names = [free[i] for i in torch.randperm(len(free), generator=generator)[: len(FIELDS)]]
        text = template.format_map(dict(zip(FIELDS, names, strict=True)))
        prompts.append([tokenizer.bos_token_id, *encode(text)])
        answers.append(encode(f" {names[0]} {names[1]}"))
    if len(set(map(len, prompts))) > 1 or not all(
        len(pair) == 2 and set(pair) <= set(prompt)
        for prompt, pair in zip(prompts, answers, strict=True)
    ):
        raise CircuitHuntError(
            "Some names merge with the text beside them, so the prompts do not line up. Put a "
            "space before each field, and a space or punctuation after it."
        )
    return torch.tensor(prompts), torch.tensor(answers)
