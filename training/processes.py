"""The processes that torchrun starts. Without it, there is one and these functions do nothing more."""

import contextlib
import importlib
import os
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")

# The others wait this long for one that is still preparing data or mining.
_PATIENCE = timedelta(hours=6)


@contextlib.contextmanager
def joined() -> Iterator[None]:
    """Join the others, and make this process's own GPU the one that "cuda" means."""
    if "WORLD_SIZE" not in os.environ or "RANK" not in os.environ:
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    # Its functions take the group as a default argument. Imported later, as torch's optimisers do, it would
    # keep the group's threads running, and those can abort the process as Python exits.
    importlib.import_module("torch.distributed.nn")
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def say(text: str) -> None:
    """Print it once, however many processes there are."""
    if rank() == 0:
        print(text)


def gather(own: T) -> list[T]:
    """Every process's value, by rank."""
    if count() == 1:
        return [own]
    values: list[Any] = [None] * count()
    distributed.all_gather_object(values, own)
    return values


def of_first(own: T) -> T:
    """The value that the first process gives."""
    values = [own]
    if count() > 1:
        distributed.broadcast_object_list(values)
    return values[0]
