"""State dicts saved with `torch.save`, in today's names or the old `HookedTransformer`'s."""

import pickle
from pathlib import Path

import torch
from torch import Tensor

from circuithunt.errors import CircuitHuntError
from circuithunt.models.bridge import bridge_config
from circuithunt.models.checkpoint import check_shapes
from circuithunt.models.network import Config, Network


def read_state_dict(path: Path) -> dict[str, Tensor]:
    """The tensors in a `.pt` file. Code pickled into the file is refused, never run."""
    try:
        state = torch.load(path, weights_only=True, map_location="cpu")
    except pickle.UnpicklingError as error:
        raise CircuitHuntError(
            f"{path.name} is damaged or holds more than tensors, and was not loaded. "
            "Save it with `torch.save(model.state_dict(), path)`."
        ) from error
    except Exception as error:  # torch reports damage under half a dozen types
        raise CircuitHuntError(f"Cannot read {path.name} ({error}). Save it again.") from error
    if not isinstance(state, dict) or not all(
        isinstance(name, str) and isinstance(value, Tensor) for name, value in state.items()
    ):
        raise CircuitHuntError(
            f"{path.name} is not a state dict. Save it with `torch.save(model.state_dict(), path)`."
        )
    return state


def _infer_config(state: dict[str, Tensor]) -> Config:
    n_heads, d_model, d_head = state["blocks.0.attn.W_Q"].shape
    return Config(
        n_layers=sum(name.endswith("attn.W_Q") for name in state),
        n_heads=n_heads,
        d_model=d_model,
        d_head=d_head,
        d_mlp=len(state.get("blocks.0.mlp.b_in", ())),
        n_ctx=len(state["pos_embed.W_pos"]),
        d_vocab=len(state["embed.W_E"]),
        d_vocab_out=state["unembed.W_U"].shape[1],
        affine="ln_final.w" in state,
    )


def load_pt(path: str | Path, config: Config | None = None) -> Network:
    """A network from a `.pt` state dict of a causal model with LayerNorm and ReLU.

    The old names tell the model's shape. Today's names do not, so they need a `config`.
    """
    state = read_state_dict(Path(path))
    if config is None or "embed.W_E" in state:
        from transformer_lens.utilities.tl_checkpoint_conversion import convert_tl_checkpoint

        try:
            config = config or _infer_config(state)
            state = convert_tl_checkpoint(state, bridge_config(config))
        except (KeyError, ValueError, RuntimeError) as error:
            raise CircuitHuntError(
                f"{Path(path).name} is not the TransformerLens state dict expected here ({error}). "
                "Check that it is the right file, saved whole."
            ) from error
    check_shapes(config, state, Path(path).name)
    return Network(config, {name: weight.detach().float() for name, weight in state.items()})
