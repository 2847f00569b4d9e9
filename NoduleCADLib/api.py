"""NoduleCAD from Python."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk

from .exports.results import write_results
from .findings.model import Result
from .networks.weights import JOBS
from .pipeline import CHARACTERIZING, Engine
from .reading import read_scan, scan_from_image
from .scan import Scan
from .settings import DEFAULT_MIN_SCORE, PLANES, DetectSettings

ScanSource: TypeAlias = str | Path | sitk.Image
# A weight file or several, each of which takes the place of the shipped weights for its own job.
Model: TypeAlias = str | Path | Sequence[str | Path] | None


def detect(
    scan: ScanSource,
    *,
    out: str | Path | None = None,
    min_score: float = DEFAULT_MIN_SCORE,
    lung_mask: bool = True,
    planes: Sequence[str] = PLANES,
    exhaustive: bool = False,
    series_uid: str | None = None,
    device: str = "auto",
    model: Model = None,
) -> Result:
    """Find, measure and rate the nodules of a DICOM folder, a volume file or a SimpleITK image in HU.

    With `out`, also write the findings, segmentation and markups into that folder.
    """
    settings = DetectSettings(
        min_score=min_score, lung_mask=lung_mask, planes=tuple(planes), exhaustive=exhaustive
    )
    read = _read(scan, series_uid)
    return _written(out, read, _engine(device, model, JOBS).detect(read, settings))


def characterize(
    scan: ScanSource,
    at_lps_mm: Sequence[float],
    *,
    out: str | Path | None = None,
    series_uid: str | None = None,
    device: str = "auto",
    model: Model = None,
) -> Result:
    """Outline, measure and rate the nodule at one point. Raises NothingToOutlineError if there is none."""
    read = _read(scan, series_uid)
    return _written(out, read, _engine(device, model, CHARACTERIZING).characterize_at(read, at_lps_mm))


def _engine(device: str, model: Model, jobs: Collection[str]) -> Engine:
    # A file that the user names may have changed since the last call, so only the shipped networks are kept.
    if not model:
        return _shipped_engine(device)
    files = [model] if isinstance(model, str | Path) else model
    return Engine(device=device, model=[Path(file) for file in files], jobs=jobs)


@functools.cache
def _shipped_engine(device: str) -> Engine:
    return Engine(device=device)


def _read(scan: ScanSource, series_uid: str | None) -> Scan:
    return scan_from_image(scan) if isinstance(scan, sitk.Image) else read_scan(scan, series_uid=series_uid)


def _written(out: str | Path | None, scan: Scan, result: Result) -> Result:
    if out is not None:
        write_results(Path(out), scan, result)
    return result
