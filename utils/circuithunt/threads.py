"""How many threads torch computes with.

Its threads spin while they wait for each other. A small model's steps are so short that two
processes which share their cores can then all but stop, and a second thread gains it little.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import joblib
import torch


def choose_threads(large_model: bool = False) -> None:
    """One, or for a large model each core that this container may use. `OMP_NUM_THREADS` overrules."""
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(joblib.cpu_count(only_physical_cores=True) if large_model else 1)


def on_free_cores(
    work: Callable[[torch.Tensor], torch.Tensor], parts: Sequence[torch.Tensor]
) -> list[torch.Tensor]:
    """`work` on each part, in threads that sleep while they wait, and so stall no other job."""
    cores = 1 if "OMP_NUM_THREADS" in os.environ else joblib.cpu_count(only_physical_cores=True)
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(work, parts))
