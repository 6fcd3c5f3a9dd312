"""Rank-one edits to what an MLP writes."""

from jaxtyping import Float
from torch import Tensor

from circuithunt.models.network import Network


def with_edit(
    network: Network, layer: int, read: Float[Tensor, " d_mlp"], write: Float[Tensor, " d_model"]
) -> Network:
    """The network whose MLP also writes `write`, times its neurons' dot product with `read`."""
    name = f"blocks.{layer}.mlp.out.weight"
    edited = network.weights[name] + write.outer(read).float()
    return Network(network.config, network.weights | {name: edited})
