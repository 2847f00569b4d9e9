"""Detection by a segmenter, whose probability map falls into marks."""

from pathlib import Path

import torch

from ..activations import Activations, features_of
from ..candidates import MASS_SCORE
from ..devices import fast_dtype
from ..inference import Inference, Progress
from ..networks.segmenter import ROLE, load_segmenter
from ..scan import Scan
from ..search import search
from ..searched import Searched, searched_part
from ..settings import DEFAULT_MIN_SCORE, PLANES, DetectSettings
from ..volume import Box, Volume
from .interface import Mark

_MASS_NOTE = (
    "The detector saw an opacity larger than any nodule: a mass, consolidation or collapse. It cannot tell "
    f"these apart, so it scores such a mark {MASS_SCORE} at most."
)
_NO_FEATURES = "This model has no learned projection: it reads the CT itself."


class SegmentingDetector:
    role = ROLE

    def __init__(self, weights: Path | None, device: torch.device) -> None:
        loaded = load_segmenter(weights)
        self.identity, self._network, self._device = loaded.identity, loaded.network, device
        self._inference = Inference(self._network, device, fast_dtype(device))
        config = self._network.config
        self.absent_layers = {
            p: f"This model does not read {p} slices." for p in PLANES if p not in config.planes
        }
        if not config.feature_channels:
            self.absent_layers["learned"] = _NO_FEATURES

    def marks(
        self, scan: Scan, settings: DetectSettings, progress: Progress
    ) -> tuple[list[Mark], tuple[str, ...]]:
        searched = self._searched(scan, settings.lung_mask)
        network = self._network
        inference = (
            Inference(network, self._device, torch.float32) if settings.exhaustive else self._inference
        )
        candidates = search(inference, searched.hu, searched.region, settings, progress)
        scoring = network.config.calibration, network.config.volume_power
        marks = [Mark(c.centre_lps_mm, c.score(*scoring), c.mask) for c in candidates]
        # A high least score may hide a mass, but not its note. A faint blob of that size gets none.
        least = min(settings.min_score, DEFAULT_MIN_SCORE)
        saw_mass = any(c.is_mass and c.score(*scoring) >= least for c in candidates)
        return marks, searched.notes + ((_MASS_NOTE,) if saw_mass else ())

    def activations(self, scan: Scan, *, lung_mask: bool) -> Activations:
        return Activations(self._inference, self._searched(scan, lung_mask).hu)

    def features(self, scan: Scan, box: Box) -> tuple[Volume, ...]:
        return () if "learned" in self.absent_layers else features_of(self._inference, scan.hu, box)

    def _searched(self, scan: Scan, lung_mask: bool) -> Searched:
        return searched_part(scan, self._network.config.spacing_mm, lung_mask=lung_mask, device=self._device)
