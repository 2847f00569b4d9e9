"""Pooled CPM of the whole pipeline on val patients, with pictures of its errors.

It is an estimate from few scans, and not a LUNA16 result.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from NoduleCADLib.files import write_text
from NoduleCADLib.settings import PLANES

from ..arguments import add_data_arguments, open_dataset
from ..detector.marks import ValMarks, by_pipeline, mark_val
from ..detector.scanners import SCANNERS
from ..detector.scores import print_summary, summarise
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
        by_pipeline(arguments.model),
        open_dataset(arguments),
        planes=tuple(arguments.planes),
        exhaustive=arguments.exhaustive,
        alter=SCANNERS[arguments.scanner],
    )
    figures = summarise(marks.scores())
    print_summary(figures)
    if arguments.out:
        write_text(arguments.out / "pooled.json", json.dumps(figures, indent=1))
        _picture_errors(marks, arguments.out)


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
        for i in np.flatnonzero(image.match.is_false).tolist()
    ]
    false.sort(key=lambda mark: -mark[0])
    write_sheet(
        out / "false.png", [(hu, at, f"{kind}, {score:.3f}") for score, hu, at, kind in false[:_PICTURED]]
    )
