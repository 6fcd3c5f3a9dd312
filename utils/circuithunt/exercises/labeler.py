"""A labeler is a rule, not a model: it is packed up small and run where there are no weights.

`pack` runs in the learner's kernel. `python -m circuithunt.exercises.labeler FOLDER` is the
process that runs the packed labeler on the inputs in FOLDER.
"""

import base64
import io
import json
import pickle
import sys
import types
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import torch

from circuithunt.edition import NO_MODEL_IN_LABELER
from circuithunt.errors import RuleOfPlayError
from circuithunt.exercises import wire
from circuithunt.exercises.producer import failure
from circuithunt.models.network import Network

MAX_BYTES = 32 * 1024
TOO_LARGE = (
    f"A labeler is a rule, not a model or a table: it may carry {MAX_BYTES // 1024} KB of code and "
    "constants, and yours carries more. Every variable it mentions counts. State the rule itself."
)
LOADERS = ("circuithunt", "circuithunt.models.checkpoint", "safetensors.torch")
JOB, REPLY = "job.pickle", "reply.json"


class _Packer(cloudpickle.Pickler):
    """Follows a function to the helpers, modules and constants it uses."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, torch.nn.Module | torch.nn.Parameter | Network):
            raise RuleOfPlayError(NO_MODEL_IN_LABELER)
        if isinstance(obj, torch.Tensor):
            # A slice would otherwise bring the whole of its parent's storage.
            return torch.from_numpy, (np.array(obj.detach().cpu().numpy()),)
        if isinstance(obj, types.FunctionType) and obj.__module__ in LOADERS:
            raise RuleOfPlayError(NO_MODEL_IN_LABELER)
        return super().reducer_override(obj)


def pack(labeler: Any) -> str | None:
    """The labeler with all it refers to, as base64. `None` if it is still the stub."""
    if not callable(labeler):
        return None
    if getattr(getattr(labeler, "__code__", None), "co_names", ()) == ("NotImplementedError",):
        return None
    packed = io.BytesIO()
    _Packer(packed).dump(labeler)
    if packed.tell() > MAX_BYTES:
        raise RuleOfPlayError(TOO_LARGE)
    return base64.b64encode(packed.getvalue()).decode()


def call_from_source(source: bytes, name: str, inputs: torch.Tensor) -> Any:
    """Run a Python file's text as the module `submission`, and call its function `name`."""
    module = sys.modules["submission"] = types.ModuleType("submission")
    exec(compile(source, "submission.py", "exec"), module.__dict__)
    if not hasattr(module, name):
        raise NotImplementedError
    return getattr(module, name)(inputs)


def _refuse_weights(event: str, args: tuple[Any, ...]) -> None:
    if event == "open" and str(args[0]).endswith((".safetensors", ".pt")):
        raise RuleOfPlayError(NO_MODEL_IN_LABELER)


def main(folder: Path) -> None:
    """Run the job in `folder` and leave the reply beside it."""
    packed, inputs = pickle.loads((folder / JOB).read_bytes())
    sys.addaudithook(_refuse_weights)
    try:
        reply = {"value": wire.encode(pickle.loads(packed)(inputs))}
    except (Exception, SystemExit) as error:
        reply = failure(error)
    (folder / REPLY).write_text(json.dumps(reply), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
