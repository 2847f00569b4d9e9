"""A detector's scores on unseen patients, and the figures that follow from them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from NoduleCADLib.evaluation import RATES
from NoduleCADLib.evaluation.froc import interval_95
from NoduleCADLib.files import write_text
from NoduleCADLib.findings.storage import from_plain
from NoduleCADLib.settings import DEFAULT_MIN_SCORE

from . import pooled

# False marks are counted in 64 mL of each crop, so this many crops are about a pair of lungs.
CROPS_PER_SCAN = 60


@dataclass(frozen=True, kw_only=True)
class CropScores:
    patient_id: str
    diameter_mm: float
    is_subsolid: bool
    # Of the best mark on its nodule, or minus infinity.
    nodule: float
    false: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class ScanScores:
    # Of every mark, those that LUNA16's rules ignore too.
    marks: tuple[float, ...]
    false: tuple[float, ...]


GROUPS: dict[str, Callable[[CropScores], bool]] = {
    "all": lambda crop: True,
    "under 6 mm": lambda crop: crop.diameter_mm < 6,
    "10 mm and over": lambda crop: crop.diameter_mm >= 10,
    "subsolid": lambda crop: crop.is_subsolid,
}


@dataclass(frozen=True)
class Scores:
    crops: tuple[CropScores, ...]
    scans: tuple[ScanScores, ...]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(sum((part.crops for part in parts), ()), sum((part.scans for part in parts), ()))

    @classmethod
    def kept(cls, path: Path, measure: Callable[[], Self]) -> Self:
        """`measure()`, unless `path` already holds its result."""
        if not path.exists():
            write_text(path, json.dumps(asdict(measure())))
        return from_plain(cls, json.loads(path.read_text(encoding="utf-8")))

    def false_by_scan(self, *, margins: bool = False) -> list[NDArray[np.float64]]:
        """With `margins`, groups of crops count as further scans."""
        false = [np.array(scan.false) for scan in self.scans]
        if margins and (count := round(len(self.crops) / CROPS_PER_SCAN)):
            crops = sorted(self.crops, key=lambda crop: crop.patient_id)
            groups = np.array_split(np.arange(len(crops)), count)
            false += [np.concatenate([crops[i].false for i in group]) for group in groups]
        return false

    def sensitivities(self, group: str = "all", *, margins: bool = False) -> tuple[NDArray, NDArray]:
        """At each rate, and the same for each resample. Two detectors on one split get the same resamples."""
        crops, false = list(filter(GROUPS[group], self.crops)), self.false_by_scan(margins=margins)
        nodules, patients = np.array([c.nodule for c in crops]), np.array([c.patient_id for c in crops])
        return pooled.sensitivities(nodules, false), pooled.resampled(nodules, patients, false)


def summarise(scores: Scores) -> dict[str, Any]:
    groups = {}
    rows = [(name, name, False) for name in GROUPS] + [("all, margins too", "all", True)]
    for name, group, margins in rows:
        if count := sum(map(GROUPS[group], scores.crops)):
            found, draws = scores.sensitivities(group, margins=margins)
            groups[name] = {
                "nodules": count,
                "cpm": found.mean(),
                "cpm_interval_95": interval_95(draws.mean(1)).tolist(),
                "sensitivities": found.tolist(),
                "sensitivity_intervals_95": interval_95(draws).T.tolist(),
            }

    def listed(lists: list[tuple[float, ...]]) -> float:
        return float(np.mean([sum(score >= DEFAULT_MIN_SCORE for score in own) for own in lists]))

    at_default = {
        "sensitivity": listed([(crop.nodule,) for crop in scores.crops]),
        "false_marks_per_scan": listed([scan.false for scan in scores.scans]),
        "all_marks_per_scan": listed([scan.marks for scan in scores.scans]),
        "false_marks_per_crop": listed([crop.false for crop in scores.crops]),
    }
    return {
        "scans": len(scores.scans),
        "cuts": np.maximum(pooled.cuts(scores.false_by_scan()), 0).tolist(),
        "groups": groups,
        "at_default_score": at_default,
    }


def print_summary(figures: dict[str, Any]) -> None:
    print(f"{figures['scans']} whole scans; sensitivity at", *RATES, "false marks per scan")
    for name, group in figures["groups"].items():
        low, high = group["cpm_interval_95"]
        values = " ".join(f"{value:.3f}" for value in group["sensitivities"])
        cpm = f"pooled CPM {group['cpm']:.3f} ({low:.3f} to {high:.3f})"
        print(f"{name:>16} ({group['nodules']:3})  {values}  {cpm}")
    print(f"At the default score of {DEFAULT_MIN_SCORE}:")
    for name, value in figures["at_default_score"].items():
        print(f"  {name.replace('_', ' ')}: {value:.3f}")
