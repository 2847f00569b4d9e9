"""Detection by RetinaNet, one axial slice at a time."""

import copy
import math
from dataclasses import replace
from pathlib import Path

import torch

from ..activations import Activations
from ..clusters import true_voxels
from ..devices import fast_dtype
from ..errors import InputError
from ..inference import Progress
from ..networks.blocks import for_inference
from ..networks.retinanet import ROLE, load_retinanet
from ..scan import Scan
from ..searched import searched_part
from ..settings import PLANES, DetectSettings
from ..volume import Box, Volume
from .interface import Mark
from .stacks import stack_boxes

# A nodule of 5 mm lies on two slices that are this far apart.
_MOST_STEP_MM = 2.5
_PIXELS_AT_ONCE = 500_000
_NO_LAYERS = "This model has no learned projection and no probability map: it puts boxes on single slices."
_NOTE = "RetinaNet reads axial slices one by one, and was not taught nodules under 5 mm or masses."


class SlicewiseDetector:
    role = ROLE

    def __init__(self, weights: Path, device: torch.device) -> None:
        loaded = load_retinanet(weights)
        self.identity, self._network, self._device = loaded.identity, loaded.network, device
        self._fast = for_inference(copy.deepcopy(self._network), device, fast_dtype(device))
        self.absent_layers = dict.fromkeys(("learned", "mean", *PLANES), _NO_LAYERS)

    def marks(
        self, scan: Scan, settings: DetectSettings, progress: Progress
    ) -> tuple[list[Mark], tuple[str, ...]]:
        if set(settings.planes) not in ({"axial"}, set(PLANES)):
            raise InputError(
                f"RetinaNet reads only axial slices, so the planes cannot be {', '.join(settings.planes)}"
            )
        network = for_inference(self._network, self._device) if settings.exhaustive else self._fast
        searched = searched_part(scan, None, lung_mask=settings.lung_mask)
        step = 1 if settings.exhaustive else max(1, int(_MOST_STEP_MM / scan.hu.spacing_mm[0] + 0.01))
        hu = searched.hu.crop((slice(None, None, step), slice(None), slice(None)))
        spacing_mm, region = hu.spacing_mm[1:], searched.region
        pixel_mm = network.config.pixel_for(max(spacing_mm * scan.hu.array.shape[1:]))
        batch = math.ceil(_PIXELS_AT_ONCE / math.prod(hu.array.shape[1:] * spacing_mm / pixel_mm))
        boxes = []
        for first in range(0, len(hu.array), batch):
            progress("Reading the axial slices", first / len(hu.array))
            boxes += network.boxes(hu.array[first : first + batch], spacing_mm, pixel_mm)
        marks = [
            replace(mark, score=network.config.probability(mark.score))
            for mark in stack_boxes(hu, boxes)
            if not region or region.values_at(mark.mask.to_lps(true_voxels(mark.mask.array))).any()
        ]
        return marks, (*searched.notes, _NOTE)

    def activations(self, scan: Scan, *, lung_mask: bool) -> Activations:
        raise InputError(_NO_LAYERS)

    def features(self, scan: Scan, box: Box) -> tuple[Volume, ...]:
        return ()
