"""Running a detector on val patients, and sorting its marks by LUNA16's rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from NoduleCADLib.detectors import Mark, load_detector
from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import Match, ScanTruth, match_marks
from NoduleCADLib.findings.model import Nodule
from NoduleCADLib.inference import no_progress
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import DetectSettings
from NoduleCADLib.volume import Volume

from ..data import Dataset
from ..data.crops import Crop
from .scores import CropScores, ScanScores, Scores

Finder = Callable[[Scan, DetectSettings], Sequence[Nodule | Mark]]

# Marks this near a crop's face see mirrored anatomy, so they are not counted.
_FACE_VOXELS = 5


@dataclass(frozen=True, eq=False)
class Marked:
    """An image, its marks and how they fared."""

    hu: Volume
    marks: Sequence[Nodule | Mark]
    match: Match

    @property
    def scores(self) -> NDArray[np.float64]:
        return np.array([mark.score for mark in self.marks], float)

    @property
    def false_scores(self) -> NDArray[np.float64]:
        return self.scores[self.match.is_false]


@dataclass(frozen=True, eq=False)
class ValMarks:
    scans: list[Marked]
    crops: list[Crop]
    # For each crop. Its central nodule is the only one in its match.
    in_crops: list[Marked]

    @property
    def nodule_scores(self) -> NDArray[np.float64]:
        return np.array([marked.match.nodule_scores[0] for marked in self.in_crops])

    def scores(self) -> Scores:
        crops = [
            CropScores(
                patient_id=crop.patient_id,
                diameter_mm=crop.diameter_mm,
                is_subsolid=crop.is_subsolid,
                nodule=float(nodule),
                false=tuple(marked.false_scores.tolist()),
            )
            for crop, marked, nodule in zip(self.crops, self.in_crops, self.nodule_scores, strict=True)
        ]
        scans = [
            ScanScores(marks=tuple(scan.scores.tolist()), false=tuple(scan.false_scores.tolist()))
            for scan in self.scans
        ]
        return Scores(tuple(crops), tuple(scans))


def by_pipeline(weights: Path | None) -> Finder:
    """What a user would get."""
    engine = Engine(model=weights)
    return lambda scan, settings: engine.detect(scan, settings).findings.nodules


def by_detector(weights: Path, device: torch.device) -> Finder:
    """Quicker, since nothing is outlined. The pieces of one finding are not merged."""
    detector = load_detector(weights, device)
    return lambda scan, settings: detector.marks(scan, settings, no_progress)[0]


def mark_val(
    find: Finder,
    dataset: Dataset,
    *,
    planes: tuple[str, ...],
    exhaustive: bool = False,
    alter: Callable[[Volume], Volume] = lambda hu: hu,
) -> ValMarks:
    """Every mark, however low its score. `alter` changes each image before the pipeline sees it."""
    reference = dataset.reference

    def marked(hu: Volume, truth: ScanTruth, crop: Crop | None) -> Marked:
        settings = DetectSettings(min_score=0, lung_mask=crop is None, planes=planes, exhaustive=exhaustive)
        hu = alter(hu)
        marks = find(Scan(hu), settings)
        if crop:
            marks = tuple(mark for mark in marks if _is_well_inside(crop.hu, mark))
        centres, scores = (
            [mark.centre_lps_mm for mark in marks],
            np.array([mark.score for mark in marks], float),
        )
        return Marked(hu, marks, match_marks(centres, scores, truth))

    scans = tqdm(dataset.scans("val"), "Scans", disable=None)
    whole = [marked(scan.native, reference[scan.series_uid], None) for scan in scans]
    if not whole:
        raise InputError(
            "No whole scan of a val patient in LUNA16 was found. Name a folder of them with --scans."
        )

    crops, in_crops = dataset.crops("val"), []
    rng = np.random.default_rng(0)
    for crop in tqdm(crops, "Crops", disable=None):
        listed = reference[crop.series_uid]
        nodule = np.array([[*crop.centre_lps_mm, crop.diameter_mm]])
        truth = ScanTruth(nodule, np.concatenate([listed.nodules, listed.excluded]))
        in_crops.append(marked(_off_centre(crop.hu, rng), truth, crop))
    return ValMarks(whole, crops, in_crops)


def _off_centre(hu: Volume, rng: np.random.Generator) -> Volume:
    """Mirror 14 voxels onto each axis, shared unevenly between its ends."""
    before = rng.choice([0, 1, 2, 3, 4, 10, 11, 12, 13, 14], 3)
    matrix = hu.index_to_lps.copy()
    matrix[:3, 3] = hu.to_lps(-before)
    return Volume(np.pad(hu.array, [(n, 14 - n) for n in before], mode="reflect"), matrix)


def _is_well_inside(crop: Volume, mark: Nodule | Mark) -> bool:
    index = crop.to_index(mark.centre_lps_mm)
    return bool((index >= _FACE_VOXELS).all() and (index < np.array(crop.array.shape) - _FACE_VOXELS).all())
