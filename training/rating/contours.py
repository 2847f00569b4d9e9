"""The readers' own contours of each crop's nodule, at the scan's resolution."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from NoduleCADLib.volume import Volume

from ..data.contours import filled, read_database
from ..data.crops import Crop


def reader_masks(database: Path, data: Path, crops: Sequence[Crop]) -> list[Volume]:
    """For each crop a (z, y, x, reader) array of what lies within the contours."""
    grids, every = scan_grids(data), read_database(database)
    masks = []
    for crop in crops:
        series = every[crop.series_uid]
        own = [annotation for annotation in series.annotations if annotation.id in crop.annotation_ids]
        masks.append(filled(own, series, grids[crop.series_uid], line=False))
    return masks


def scan_grids(data: Path) -> dict[str, Volume]:
    """An empty volume for each series of scan_geometry.csv, laid out as its files are."""
    with (data / "luna16/scan_geometry.csv").open(encoding="utf-8", newline="") as file:
        return {row["seriesuid"]: _grid(row) for row in csv.DictReader(file)}


def _grid(row: dict[str, str]) -> Volume:
    origin, spacing = ([float(row[f"{name}_{axis}"]) for axis in "xyz"] for name in ("origin", "spacing"))
    sign = float(row["direction_xy"])
    matrix = np.eye(4)
    matrix[:3] = np.c_[np.diag(np.multiply(spacing, [sign, sign, 1]))[:, ::-1], origin]
    return Volume(np.broadcast_to(False, [int(row[f"size_{axis}"]) for axis in "zyx"]), matrix)
