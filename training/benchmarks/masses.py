"""Whether smooth masses are marked, when drawn into the val scans against each wall of the right lung."""

import argparse
import itertools
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from NoduleCADLib.clusters import true_voxels
from NoduleCADLib.errors import InputError
from NoduleCADLib.masks import holds
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan
from NoduleCADLib.volume import Volume

from ..arguments import add_data_arguments, open_dataset
from ..data.scans import WholeScan
from ..rating.statistics import print_table

# From the middle of the right lung, in LPS.
WALLS = {"Side": (-1, 0, 0), "Back": (0, 1, 0), "Hilum": (1, 0, 0), "Apex": (0, 0, 1), "Base": (0, 0, -1)}
DIAMETERS_MM = (50, 90)
# The centre lies this share of the diameter inside the wall, so the mass has a broad base on it.
_DEPTH = 0.2
_AIR_HU, _TISSUE_HU, _NOISE_HU = -750, 35, 20
_PROBE_RADIUS_MM = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--model", type=Path, help="default: the shipped weights")


def run(arguments: argparse.Namespace) -> None:
    engine, scans = Engine(model=arguments.model), open_dataset(arguments).scans("val")
    if not scans:
        raise InputError("No whole scan of a val patient was found. Name a folder of them with --scans.")
    marked: Counter[tuple[int, str]] = Counter()
    for scan in scans:
        air = right_lung_air(scan)
        for diameter_mm, (wall, direction) in itertools.product(DIAMETERS_MM, WALLS.items()):
            centre = wall_point(air, np.array(direction)) - _DEPTH * diameter_mm * np.array(direction)
            hu, filled = with_mass(scan.native, centre, diameter_mm)
            masks = engine.detect(Scan(hu)).masks.values()
            marked[diameter_mm, wall] += any(holds(mask, filled).mean() > 0.5 for mask in masks)
    rows = [[f"{mm} mm", *(marked[mm, wall] for wall in WALLS)] for mm in DIAMETERS_MM]
    print_table(f"Scans of {len(scans)} in which one finding covers most of it", ["Mass", *WALLS], rows)


def right_lung_air(scan: WholeScan) -> NDArray[np.float64]:
    """Some of its points, clear of the midline and so of the windpipe."""
    points = scan.hu.to_lps(true_voxels(scan.hu.array < _AIR_HU)[::97])
    points = points[scan.region.values_at(points)]
    midline = np.percentile(points[:, 0], [1, 99]).mean()
    return points[points[:, 0] < midline - 25]


def wall_point(air: NDArray[np.float64], direction: NDArray) -> NDArray[np.float64]:
    """The last of the points on the way out from their middle."""
    offsets = air - np.median(air, axis=0)
    along = offsets @ direction
    on_the_way = np.linalg.norm(offsets - along[:, None] * direction, axis=1) < _PROBE_RADIUS_MM
    return air[np.where(on_the_way, along, -np.inf).argmax()]


def with_mass(hu: Volume, centre: NDArray, diameter_mm: float) -> tuple[Volume, NDArray[np.float64]]:
    """With a sphere of soft tissue drawn in, and the points of air that it fills."""
    box, array = hu.box_around(centre, diameter_mm / 2 + 2), np.array(hu.array)
    points = hu.to_lps(np.moveaxis(np.mgrid[box], 0, -1))
    share = (diameter_mm / 2 + 0.5 - np.linalg.norm(points - centre, axis=-1)).clip(0, 1)
    tissue = np.random.default_rng(0).normal(_TISSUE_HU, _NOISE_HU, share.shape)
    array[box] += (share * (tissue - array[box]).clip(0)).astype(array.dtype)
    return hu.with_array(array), points[(share == 1) & (hu.array[box] < _AIR_HU)]
