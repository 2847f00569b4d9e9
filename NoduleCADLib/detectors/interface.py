"""What the pipeline asks of a detector."""

from dataclasses import dataclass
from typing import Protocol

from ..activations import Activations
from ..inference import Progress
from ..scan import Scan
from ..settings import DetectSettings
from ..volume import Box, Point, Volume


@dataclass(frozen=True, eq=False)
class Mark:
    centre_lps_mm: Point
    score: float
    # Roughly the nodule, on any grid.
    mask: Volume


class Detector(Protocol):
    role: str
    identity: str
    # "learned", or one of PLANES or "mean" for that probability -> a sentence on why this model has none.
    absent_layers: dict[str, str]

    def marks(
        self, scan: Scan, settings: DetectSettings, progress: Progress
    ) -> tuple[list[Mark], tuple[str, ...]]:
        """Every mark whatever its score, the strongest evidence first, and notes on what limits them."""

    def activations(self, scan: Scan, *, lung_mask: bool) -> Activations:
        """Raises InputError if the model has neither features nor probabilities."""

    def features(self, scan: Scan, box: Box) -> tuple[Volume, ...]:
        """The learned features over one box of `scan.hu`, if the model has any."""
