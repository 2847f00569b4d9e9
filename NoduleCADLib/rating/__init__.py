"""Rating an outlined nodule, and explaining the rating."""

from pathlib import Path

import torch

from ..networks import edicnet_hscnn
from ..networks.weights import role_of
from .edicnet import EdicnetRater
from .rater import Rater

__all__ = ["Rater", "load_rater"]


def load_rater(weights: Path | None, device: torch.device) -> Rater:
    """The rater in this file, or the shipped one."""
    if weights and role_of(weights) == edicnet_hscnn.ROLE:
        return EdicnetRater(device, weights)
    return Rater(device, weights)
