"""The one pipeline behind Slicer, the command line, the Python API and the benchmarks."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import torch
from numpy.typing import ArrayLike

from .activations import Activations
from .detectors import load_detector
from .devices import choose_device
from .findings.model import Findings, Nodule, Result
from .inference import Progress, no_progress
from .masks import centre_of, holds, on_grid_of
from .measure import measure
from .networks.weights import JOBS, by_job
from .outline import Outliner
from .rating import load_rater
from .scan import Scan
from .settings import DetectSettings
from .volume import Box, Point, Volume

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

_DEFAULTS = DetectSettings()
# The jobs of an engine that only outlines and rates.
CHARACTERIZING = ("outliner", "rater")


def _on_cpu_if_gpu_is_full(
    method: Callable[Concatenate["Engine", Arguments], T],
) -> Callable[Concatenate["Engine", Arguments], T]:
    @functools.wraps(method)
    def guarded(engine: "Engine", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> T:
        try:
            return method(engine, *args, **kwargs)
        except torch.cuda.OutOfMemoryError:
            engine._use(torch.device("cpu"), "The GPU had too little free memory, so the CPU was used.")
        return method(engine, *args, **kwargs)

    return guarded


class Engine:
    """Holds the networks, so that each scan after the first starts at once."""

    def __init__(
        self,
        *,
        device: str = "auto",
        model: Path | Sequence[Path] | None = None,
        jobs: Collection[str] = JOBS,
    ) -> None:
        """Each file of `model` replaces the shipped weights for its job, which must be in `jobs`."""
        self._weights = by_job([model] if isinstance(model, Path) else model or (), jobs)
        self._use(*choose_device(device))

    def _use(self, device: torch.device, note: str | None) -> None:
        self.device = device
        self._device_notes = (note,) if note else ()
        self._detector = load_detector(self._weights.get("detector"), device)
        self._outliner = Outliner(device, self._weights.get("outliner"))
        self._rater = load_rater(self._weights.get("rater"), device)

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "CPU"

    @property
    def models(self) -> dict[str, str]:
        """Each network's preset and digest, by role."""
        return {
            self._detector.role: self._detector.identity,
            "outliner": self._outliner.identity,
            **self._rater.models,
        }

    @property
    def absent_layers(self) -> Mapping[str, str]:
        """What this detector cannot show: "learned", a plane or "mean" -> a sentence on why."""
        return self._detector.absent_layers

    @_on_cpu_if_gpu_is_full
    def detect(
        self, scan: Scan, settings: DetectSettings = _DEFAULTS, progress: Progress | None = None
    ) -> Result:
        """The scan's nodules, ranked by evidence and numbered from 1."""
        report = progress or no_progress
        report("Finding the lungs", 0.0)
        marks, notes = self._detector.marks(
            scan, settings, lambda stage, share: report(stage, 0.1 + 0.7 * share)
        )
        # A mark under the least score still takes in the pieces that rank below it, as it would if listed.
        while marks and marks[-1].score < settings.min_score:
            marks.pop()
        outlines: list[Volume] = []
        nodules: list[Nodule] = []
        masks: dict[int, Volume] = {}
        for done, mark in enumerate(marks):
            report("Measuring and rating", 0.8 + 0.2 * done / len(marks))
            # The detector may see a large or hollow nodule as several pieces.
            if not any(holds(outline, mark.centre_lps_mm) for outline in outlines):
                outlines.append(self._outliner.refine(scan, mark.mask))
                if mark.score >= settings.min_score:
                    number = len(nodules) + 1
                    masks[number] = outlines[-1]
                    nodules.append(
                        self._describe(scan, masks[number], number, mark.centre_lps_mm, mark.score)
                    )
        return Result(self._findings(scan, nodules, notes, settings.min_score), masks)

    @_on_cpu_if_gpu_is_full
    def characterize_at(self, scan: Scan, point_lps_mm: ArrayLike) -> Result:
        """Outline, measure and rate the nodule at this point."""
        return self._picked(scan, self._outliner.at(scan, point_lps_mm))

    @_on_cpu_if_gpu_is_full
    def characterize_in(self, scan: Scan, corners_lps_mm: ArrayLike) -> Result:
        """The same for the nodule in the box with these (8, 3) corners."""
        return self._picked(scan, self._outliner.within(scan, corners_lps_mm))

    @_on_cpu_if_gpu_is_full
    def characterize_mask(self, scan: Scan, mask: Volume) -> Result:
        """Measure and rate the reader's own outline, which may be on any grid."""
        return self._picked(scan, on_grid_of(scan.hu, mask))

    @_on_cpu_if_gpu_is_full
    def activations(
        self, scan: Scan, progress: Progress | None = None, *, lung_mask: bool = True
    ) -> Activations:
        """The segmenter's features and probabilities over every slice of the searched part."""
        (progress or no_progress)("Computing 3D features", 0.0)
        return self._detector.activations(scan, lung_mask=lung_mask)

    @_on_cpu_if_gpu_is_full
    def features(self, scan: Scan, box: Box) -> tuple[Volume, ...]:
        """The learned features over one box of `scan.hu`, if the model has any. The clearest is first."""
        return self._detector.features(scan, box)

    def _picked(self, scan: Scan, mask: Volume) -> Result:
        nodule = self._describe(scan, mask, 1, centre_of(mask), None)
        return Result(self._findings(scan, [nodule], (), None), {1: mask})

    def _describe(self, scan: Scan, mask: Volume, number: int, centre: Point, score: float | None) -> Nodule:
        measurements = measure(scan, mask)
        rating = self._rater.rate(scan, mask, measurements)
        return Nodule(id=number, centre_lps_mm=centre, score=score, measurements=measurements, rating=rating)

    def _findings(
        self, scan: Scan, nodules: list[Nodule], notes: tuple[str, ...], min_score: float | None
    ) -> Findings:
        return Findings(
            nodules=tuple(nodules),
            min_score=min_score,
            notes=(*scan.notes, *notes, *self._rater.notes, *self._device_notes),
            series_number=scan.series.number if scan.series else None,
            models=self.models,
        )
