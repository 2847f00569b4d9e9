"""Pooled CPM of the whole pipeline on val patients, with pictures of its errors.

It is an estimate from few scans, and not a LUNA16 result.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from NoduleCADLib.evaluation import RATES
from NoduleCADLib.evaluation.froc import interval_95
from NoduleCADLib.files import write_text
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.settings import DEFAULT_MIN_SCORE, PLANES

from ..arguments import add_data_arguments, open_dataset
from ..detector import pooled
from ..detector.marks import ValMarks, mark_val
from ..detector.scanners import SCANNERS
from ..detector.sheets import write_sheet

_PICTURED = 18


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--model", type=Path, help="default: the shipped weights")
    parser.add_argument("--planes", nargs="+", choices=PLANES, default=PLANES)
    parser.add_argument("--exhaustive", action="store_true", help="every slice, in float32")
    parser.add_argument("--scanner", choices=SCANNERS, default="original", help="alter every image first")
    parser.add_argument("--out", type=Path, help="folder for pooled.json, missed.png and false.png")


def run(arguments: argparse.Namespace) -> None:
    marks = mark_val(
        Engine(model=arguments.model),
        open_dataset(arguments),
        planes=tuple(arguments.planes),
        exhaustive=arguments.exhaustive,
        alter=SCANNERS[arguments.scanner],
    )
    figures = summarise(marks)
    print(f"{len(marks.scans)} whole scans; sensitivity at", *RATES, "false marks per scan")
    for name, group in figures["groups"].items():
        low, high = group["cpm_interval_95"]
        values = " ".join(f"{value:.3f}" for value in group["sensitivities"])
        print(
            f"{name:>15} ({group['nodules']:3})  {values} ",
            f"pooled CPM {group['cpm']:.3f} ({low:.3f} to {high:.3f})",
        )
    print(f"At the default score of {DEFAULT_MIN_SCORE}:")
    for name, value in figures["at_default_score"].items():
        print(f"  {name.replace('_', ' ')}: {value:.3f}")
    if arguments.out:
        write_text(arguments.out / "pooled.json", json.dumps(figures, indent=1))
        _picture_errors(marks, arguments.out)


def summarise(marks: ValMarks) -> dict[str, Any]:
    scores, false = marks.nodule_scores, [scan.false_scores for scan in marks.scans]
    patients = np.array([crop.patient_id for crop in marks.crops])
    diameter_mm = np.array([crop.diameter_mm for crop in marks.crops])
    subsolid = np.array([np.mean(crop.ratings["texture"]) < 4 for crop in marks.crops])
    chosen = {"all": diameter_mm > 0, "under 6 mm": diameter_mm < 6, "10 mm and over": diameter_mm >= 10}
    groups = {}
    for name, within in (chosen | {"subsolid": subsolid}).items():
        found = pooled.sensitivities(scores[within], false)
        draws = pooled.resampled(scores[within], patients[within], false)
        groups[name] = {
            "nodules": int(within.sum()),
            "cpm": found.mean(),
            "cpm_interval_95": interval_95(draws.mean(1)).tolist(),
            "sensitivities": found.tolist(),
            "sensitivity_intervals_95": interval_95(draws).T.tolist(),
        }

    def mean_count(groups: list[np.ndarray]) -> float:
        return float(np.mean([(group >= DEFAULT_MIN_SCORE).sum() for group in groups]))

    at_default = {
        "sensitivity": float((scores >= DEFAULT_MIN_SCORE).mean()),
        "false_marks_per_scan": mean_count(false),
        "all_marks_per_scan": mean_count([scan.scores for scan in marks.scans]),
        "false_marks_per_crop": mean_count([crop.false_scores for crop in marks.in_crops]),
    }
    return {
        "scans": len(false),
        "cuts": np.maximum(pooled.cuts(false), 0).tolist(),
        "groups": groups,
        "at_default_score": at_default,
    }


def _picture_errors(marks: ValMarks, out: Path) -> None:
    scores = marks.nodule_scores.clip(0)
    lowest = [(marks.crops[i], scores[i]) for i in np.argsort(scores)[:_PICTURED]]
    write_sheet(
        out / "missed.png",
        [(c.hu, c.centre_lps_mm, f"{c.name}: {c.diameter_mm:.0f} mm, {score:.3f}") for c, score in lowest],
    )
    false = [
        (image.scores[i], image.hu, image.marks[i].centre_lps_mm, kind)
        for kind, images in (("scan", marks.scans), ("crop", marks.in_crops))
        for image in images
        for i in np.flatnonzero(image.match.is_false)
    ]
    false.sort(key=lambda mark: -mark[0])
    write_sheet(
        out / "false.png", [(hu, at, f"{kind}, {score:.3f}") for score, hu, at, kind in false[:_PICTURED]]
    )
