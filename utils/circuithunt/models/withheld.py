"""Models that stay with the key, on which a learner's function is tried."""

from pathlib import Path

from circuithunt.edition import Edition
from circuithunt.models import checkpoint
from circuithunt.models.network import Network


def _path(edition: Edition, name: str) -> Path:
    return edition.key_folder / f"{name}.safetensors"


def withhold(edition: Edition, name: str, network: Network) -> None:
    """Store a model where no release copies it."""
    checkpoint.save(network, _path(edition, name), name)


def load_any(edition: Edition, name: str) -> Network:
    """The withheld model of this name, or else the learners' one."""
    path = _path(edition, name)
    return checkpoint.load(path if path.is_file() else edition.checkpoint(name), name)
