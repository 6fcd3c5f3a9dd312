"""The Muon optimiser, for many small matrices.

`torch.optim.Muon` works on one matrix at a time and always in bfloat16, which a processor without
it emulates very slowly. This takes the same step on all matrices of one shape at once, in float32.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC = (3.4445, -4.7750, 2.0315)


def _orthogonalise(stack: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which take each matrix's singular values near to 1."""
    if stack.shape[1] > stack.shape[2]:
        return _orthogonalise(stack.mT).mT
    a, b, c = QUINTIC
    x = stack / torch.linalg.matrix_norm(stack, keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon:
    """Nesterov momentum, orthogonalised, and scaled to share a learning rate with AdamW."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.momentum = {matrix: torch.zeros_like(matrix) for matrix in matrices}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update each matrix that has a gradient, and clear that gradient."""
        by_shape = defaultdict[torch.Size, dict[Tensor, Tensor]](dict)
        for matrix, momentum in self.momentum.items():
            if (grad := matrix.grad) is not None:
                momentum.lerp_(grad, 1 - MOMENTUM)
                by_shape[matrix.shape][matrix], matrix.grad = grad.lerp(momentum, MOMENTUM), None
        for shape, directions in by_shape.items():
            updates = _orthogonalise(torch.stack(list(directions.values())))
            for matrix, update in zip(directions, updates, strict=True):
                matrix.mul_(1 - learning_rate * self.weight_decay)
                matrix.sub_(update, alpha=0.2 * max(shape) ** 0.5 * learning_rate)
