"""The worker's calls. Arguments and values are plain JSON."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, NoduleCADError
from ..reading import check_modality, scan_from_slices
from ..scan import Scan
from ..settings import DetectSettings
from ..volume import Point, Volume
from .dicom import DicomOrigin
from .layers import display_window, slab_maxima
from .protocol import Message, leave_volume, pack_result, take_volume, unpack_mask, unpack_result

if TYPE_CHECKING:
    from ..activations import Activations
    from ..inference import Progress


class Service:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self._folder, self._progress = folder, progress
        self._open_scan: Scan | None = None
        self._origin: DicomOrigin | None = None
        self._activations: Activations | None = None

    def start(self, device: str, models: dict[str, str]) -> Message:
        """Load the models. `models` has a weight file for each job that is not left to the shipped ones."""
        try:
            from ..networks.weights import by_job
            from ..pipeline import Engine
        except ImportError as error:
            raise NoduleCADError(f"The engine's Python lacks a package: {error}") from error
        files = [by_job([Path(file)], [job])[job] for job, file in models.items()]
        self._engine = Engine(device=device, model=files)
        return {"device_name": self._engine.device_name, "absent_layers": self._engine.absent_layers}

    def ready(self) -> None:
        """Does nothing, so that a caller can wait for what has to come first."""

    def open(self, volume: Message, positions_lps_mm: list[Point], dicom: Message | None) -> None:
        self._open_scan = self._activations = None
        voxels = take_volume(volume, self._folder)
        self._origin = DicomOrigin(**dicom) if dicom else None
        try:
            check_modality(self._origin.modality if self._origin else "")
            series = self._origin.series(positions_lps_mm) if self._origin else None
            self._open_scan = scan_from_slices(voxels, positions_lps_mm, series=series)
        except InputError as error:
            raise InputError(f"This volume cannot be read as a CT: {error}.") from error

    def detect(self, planes: list[str], **settings: Any) -> Message:
        chosen = DetectSettings(planes=tuple(planes), **settings)
        return pack_result(self._engine.detect(self._scan, chosen, self._progress))

    def characterize_at(self, lps_mm: Point) -> Message:
        return pack_result(self._engine.characterize_at(self._scan, lps_mm))

    def characterize_in(self, lps_mm: list[Point]) -> Message:
        return pack_result(self._engine.characterize_in(self._scan, lps_mm))

    def characterize_mask(self, mask: Message) -> Message:
        return pack_result(self._engine.characterize_mask(self._scan, unpack_mask(mask)))

    def mip(self, plane: str, thickness_mm: float) -> Message:
        return self._layer(slab_maxima(self._scan.hu, plane, thickness_mm), None)

    def learned(self, plane: str, thickness_mm: float, channel: int | None) -> Message | None:
        """None for a model without it, as a caller may ask before it has the answer to `start`."""
        if "learned" in self._engine.absent_layers:
            return None
        activations = self._activated()
        count, best = len(activations.features), activations.best_channel
        if channel is not None and channel not in range(count):
            raise InputError(f"The model has {count} feature channels, and no channel {channel!r}")
        projection = slab_maxima(
            activations.features[best if channel is None else channel], plane, thickness_mm
        )
        return self._layer(projection, display_window(projection)) | {
            "channel_count": count,
            "best_channel": best,
            "best_is_trained": activations.best_is_trained,
        }

    def probability(self, plane: str) -> Message | None:
        if plane in self._engine.absent_layers:
            return None
        return self._layer(self._activated().probability(plane, self._progress), (0.0, 1.0))

    def export(self, result: Message, folder: str, name: str, report: bool, dicom: bool) -> Message:
        from ..exports.reports import write_reports
        from ..exports.results import write_results

        scan = self._origin.with_files(self._scan) if self._origin else self._scan
        reviewed, features = unpack_result(result), self._engine.features
        written = write_reports(
            Path(folder), scan, reviewed, name=name, features=features, report=report, dicom=dicom
        )
        write_results(Path(folder), scan, reviewed)
        return {"files": [*written.files, "findings.json"], "messages": written.messages}

    @property
    def _scan(self) -> Scan:
        if self._open_scan is None:
            raise InputError("No scan is open.")
        return self._open_scan

    def _activated(self) -> Activations:
        if self._activations is None:
            try:
                self._activations = self._engine.activations(self._scan, self._progress)
            except InputError:
                # A crop has no lungs to find.
                self._activations = self._engine.activations(self._scan, self._progress, lung_mask=False)
        return self._activations

    def _layer(self, volume: Volume, window: tuple[float, float] | None) -> Message:
        """Without a window, the values are HU."""
        return {"volume": leave_volume(volume, self._folder), "window": window}
