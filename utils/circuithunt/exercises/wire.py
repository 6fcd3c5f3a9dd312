"""Plain data as JSON: the only thing that passes from a learner's code to a judge."""

import base64
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

MAX_NUMBERS = 4_000_000
DTYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}


class NotPlainError(Exception):
    """The value is not plain data, or there is too much of it."""


def encode(value: Any) -> Any:
    """Numbers, text, tensors, arrays, and lists and dicts of them, as JSON values."""
    if value is None or value is Ellipsis:
        return None
    if isinstance(value, bool | str):
        return value
    if isinstance(value, np.generic):
        return encode(value.item())
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if type(value).__name__ == "FactoredMatrix":
        return encode(value.AB)
    if isinstance(value, torch.Tensor | np.ndarray):
        if math.prod(value.shape) > MAX_NUMBERS:
            raise NotPlainError(f"it holds over {MAX_NUMBERS:,} numbers")
        if isinstance(value, torch.Tensor):
            value = value.detach().cpu()
            value = (value.double() if value.is_floating_point() else value).numpy()
        if value.dtype.kind not in DTYPES:
            return encode(value.tolist())
        dtype = DTYPES[value.dtype.kind]
        data = base64.b64encode(value.astype(dtype).tobytes()).decode()
        return {"array": data, "dtype": dtype, "shape": list(value.shape)}
    if isinstance(value, Mapping):
        return {"items": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, torch.nn.Module):
        return [encode(item) for item in value]
    raise NotPlainError(f"it holds a {type(value).__name__}")


def decode(data: Any) -> Any:
    """The inverse of `encode`. Arrays become tensors, or numbers if they have no axes."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "items" in data:
        return {hashable(decode(key)): decode(item) for key, item in data["items"]}
    dtype = DTYPES[np.dtype(data["dtype"]).kind]
    array = np.frombuffer(base64.b64decode(data["array"]), dtype).reshape(data["shape"])
    return torch.from_numpy(array.copy()) if array.ndim else array.item()


def hashable(value: Any) -> Any:
    """Decoded data with every list and tensor turned into a tuple."""
    if isinstance(value, torch.Tensor):
        value = value.tolist()
    if isinstance(value, dict):
        value = [[key, item] for key, item in value.items()]
    return tuple(hashable(item) for item in value) if isinstance(value, list) else value
