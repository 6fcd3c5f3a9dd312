"""Answers that are the weights of an attention head."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from circuithunt.exercises.compare import as_tensor
from circuithunt.exercises.verdict import NotYet
from circuithunt.models.network import Config

MATRICES = ("W_Q", "W_K", "W_V", "W_O")


def as_head(value: Any, config: Config, needs: Sequence[str] = MATRICES) -> dict[str, Tensor]:
    """A dict of one head's weights, in TransformerLens's names and shapes. Biases are optional."""
    axes = dict.fromkeys(MATRICES, ("d_model", "d_head")) | {"W_O": ("d_head", "d_model")}
    layouts: dict[str, tuple[str, ...]] = {**axes, **{f"b_{part}": ("d_head",) for part in "QKV"}}
    if not isinstance(value, dict) or not set(needs) <= set(value):
        raise NotYet(f"the answer should be a dict with the keys {', '.join(needs)}.")
    if not set(value) <= set(layouts):
        raise NotYet(f"only the head's own weights may change. They are: {', '.join(layouts)}.")
    head = {}
    for name in value:
        shape = [getattr(config, axis) for axis in layouts[name]]
        try:
            head[name] = as_tensor(value[name], shape, ", ".join(layouts[name])).float()
        except NotYet as fault:
            raise NotYet(f"in `{name}`, {fault}") from fault
    return head
