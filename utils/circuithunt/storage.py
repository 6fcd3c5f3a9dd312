"""Versioned JSON files, and writes that a kill cannot leave half done."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from circuithunt.errors import CircuitHuntError

FORMAT = 1


def write_bytes(path: Path, data: bytes) -> None:
    """Replace the file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    draft.write_bytes(data)
    draft.replace(path)


def write_json(path: Path, data: dict[str, Any]) -> None:
    """Store `data` under the current format version."""
    write_bytes(path, (json.dumps({"format": FORMAT, **data}, indent=1) + "\n").encode())


def check_format(path: Path, version: object) -> None:
    """Refuse a file whose format version this release does not know."""
    if version != FORMAT:
        raise CircuitHuntError(
            f"{path} has format version {version!r}, and this release reads version {FORMAT}. "
            "Upgrade circuithunt, or restore the file if it was edited."
        )


def read_json(path: Path) -> dict[str, Any]:
    """What `write_json` stored."""
    try:
        data = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise CircuitHuntError(f"Cannot read {path} ({error}). Restore it from a copy.") from error
    check_format(path, data.pop("format", None))
    return data


def derive_seed(*parts: object) -> int:
    """A 63-bit seed from which the parts cannot be worked back."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 1
