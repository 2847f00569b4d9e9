"""What the segmenter computes on the way, as volumes for a reader to look at."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .inference import Inference, Progress, no_progress
from .resample import resample
from .settings import PLANES
from .volume import Box, Volume


class Activations:
    """The features of one volume, and each plane's probability once it is asked for."""

    best_channel = 0

    def __init__(self, inference: Inference, hu: Volume) -> None:
        """`hu` is at the segmenter's spacing."""
        self._inference, self._grid = inference, hu
        # With a first look, the first feature is trained to be bright on nodules and on nothing else.
        self.best_is_trained = inference.network.config.first_look
        self._stacked = inference.features(hu.array)
        self._planes: dict[str, NDArray[np.float32]] = {}
        # The maximum of one of these over a slab is the learned projection that the U-Net reads.
        self.features = _learned(self._stacked, hu)

    def probability(self, plane: str, progress: Progress = no_progress) -> Volume:
        """Over every slice, for one plane or for the "mean" of those that the segmenter reads."""
        planes = self._inference.trained(PLANES if plane == "mean" else (plane,))
        whole = tuple(slice(0, n) for n in self._grid.array.shape)
        for done, name in enumerate(planes):
            if name not in self._planes:
                progress(f"Reading the {name} plane", done / len(planes))
                self._planes[name] = self._inference.plane(self._stacked, name, whole)
        return self._grid.with_array(np.mean([self._planes[name] for name in planes], axis=0))


def features_of(inference: Inference, hu: Volume, box: Box) -> tuple[Volume, ...]:
    """The learned features over one box of a scan at its own spacing."""
    spacing_mm, corners = inference.network.config.spacing_mm, hu.crop(box).corners_lps_mm()
    around = resample(hu.crop(hu.box_around(corners, inference.network.reach * spacing_mm)), spacing_mm)
    inner = around.box_around(corners, spacing_mm)
    return tuple(feature.crop(inner) for feature in _learned(inference.features(around.array), around))


def _learned(features: Tensor, grid: Volume) -> tuple[Volume, ...]:
    d, h, w = grid.array.shape
    channels = features[:d, :h, :w, :-1].unbind(-1)
    return tuple(grid.with_array(channel.float().contiguous().cpu().numpy()) for channel in channels)
