"""The kinds of network that find nodules, behind one interface."""

from pathlib import Path

import torch

from ..networks import retinanet
from ..networks.weights import role_of
from .interface import Detector, Mark
from .segmenting import SegmentingDetector
from .slicewise import SlicewiseDetector

__all__ = ["Detector", "Mark", "load_detector"]


def load_detector(weights: Path | None, device: torch.device) -> Detector:
    """The detector in this file, or the shipped one."""
    if weights and role_of(weights) == retinanet.ROLE:
        return SlicewiseDetector(weights, device)
    return SegmentingDetector(weights, device)
