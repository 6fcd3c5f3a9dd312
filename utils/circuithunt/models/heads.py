"""Reading and writing one attention head of a `Network`, in TransformerLens's shapes."""

from collections.abc import Mapping

import torch
from torch import Tensor

from circuithunt.models.network import Network


def head_weights(network: Network, layer: int, head: int) -> dict[str, Tensor]:
    """Views of the head's `W_Q`, `W_K`, `W_V`, `W_O`, `b_Q`, `b_K` and `b_V`."""
    attn, d_head = f"blocks.{layer}.attn", network.config.d_head
    rows = slice(head * d_head, (head + 1) * d_head)
    views = {"W_O": network.weights[f"{attn}.o.weight"][:, rows].T}
    for part in "qkv":
        views[f"W_{part.upper()}"] = network.weights[f"{attn}.{part}.weight"][rows].T
        views[f"b_{part.upper()}"] = network.weights[f"{attn}.{part}.bias"][rows]
    return views


def with_head(network: Network, layer: int, head: int, new: Mapping[str, Tensor]) -> Network:
    """A copy of the network in which the head has these weights, and zeros for any left out."""
    copy = Network(network.config, {name: w.clone() for name, w in network.weights.items()})
    for name, view in head_weights(copy, layer, head).items():
        view.copy_(new.get(name, torch.zeros(())))
    return copy
