import itertools

import numpy as np
import pytest
import torch

from NoduleCADLib.errors import NothingToOutlineError
from NoduleCADLib.masks import centre_of, holds
from NoduleCADLib.measure import measure
from NoduleCADLib.outline import Outliner
from NoduleCADLib.reading import read_scan
from NoduleCADLib.scan import Scan
from NoduleCADLib.volume import STANDARD_AXES, Volume
from training.data import Dataset
from training.rating.clicks import click_each
from training.rating.spheres import sphere_scan

# LUNA16's centre and diameter of the largest nodule of LIDC-IDRI-0003.
NODULE_LPS_MM, NODULE_MM = np.array([72.3, 76.9, -190.5]), 21.5


@pytest.fixture(scope="module")
def outliner():
    return Outliner(torch.device("cpu"))


@pytest.fixture(scope="module")
def chest(real_scan_folder):
    return read_scan(real_scan_folder)


def corners(low, high):
    return np.array(list(itertools.product(*zip(low, high, strict=True))), float)


def mark(centre_lps_mm, side):
    matrix = np.eye(4)
    matrix[:3] = np.c_[STANDARD_AXES, np.subtract(centre_lps_mm, (side - 1) / 2)]
    return Volume(np.ones((side,) * 3, bool), matrix)


def equivalent_mm(scan, mask):
    return (6 / np.pi * measure(scan, mask).volume_mm3) ** (1 / 3)


@pytest.mark.parametrize("slice_mm", [1.0, 2.5])
@pytest.mark.parametrize("diameter_mm", [6, 8, 13, 20])
def test_sphere_volumes_are_within_a_tenth(outliner, diameter_mm, slice_mm):
    scan = sphere_scan(diameter_mm, slice_mm, np.random.default_rng(diameter_mm))
    volume_mm3 = measure(scan, outliner.at(scan, (0, 0, 0))).volume_mm3
    assert volume_mm3 == pytest.approx(np.pi / 6 * diameter_mm**3, rel=0.1)


def test_a_mass_is_outlined_whole_from_a_click_or_a_small_mark(outliner):
    scan = sphere_scan(70, 3.0, np.random.default_rng(0), pixel_mm=1.5)
    for mask in (outliner.at(scan, (5, 0, 0)), outliner.refine(scan, mark((0, 28, 0), 7))):
        assert measure(scan, mask).mean_diameter_mm == pytest.approx(70, abs=2)


@pytest.mark.parametrize("offset_mm", [(0, 0, 0), (8, 0, 0), (0, -8, 3), (0, 0, -8), (-12, 0, 0)])
def test_where_the_click_falls_hardly_matters(outliner, chest, offset_mm):
    mask = outliner.at(chest, NODULE_LPS_MM + offset_mm)
    assert equivalent_mm(chest, mask) == pytest.approx(NODULE_MM, abs=1.5)
    first = chest.hu.to_index(mask.to_lps([0, 0, 0]))
    assert mask.array.dtype == bool
    assert first == pytest.approx(np.rint(first))
    assert mask.spacing_mm == pytest.approx(chest.hu.spacing_mm)


@pytest.mark.parametrize(
    "place",
    NOTHING := {
        "air": (0, -170, -190),
        "lung": (-80, 40, -190),
        "back muscle": (40, 125, -190),
        "heart": (20, -20, -215),
    },
)
def test_a_click_on_nothing_is_refused(outliner, chest, place):
    with pytest.raises(NothingToOutlineError, match="no nodule to outline"):
        outliner.at(chest, NOTHING[place])


@pytest.mark.parametrize("point", [(0, 0, 500), (np.nan, 0, 0), (np.inf, 0, 0)])
def test_a_click_or_box_outside_the_scan_is_refused(outliner, point):
    scan = sphere_scan(8, 1.0, np.random.default_rng(0))
    with pytest.raises(NothingToOutlineError, match="outside the scan"):
        outliner.at(scan, point)
    with pytest.raises(NothingToOutlineError, match="outside the scan"):
        outliner.within(scan, corners((0, 0, 0), (5, 5, 5)) + point)


@pytest.mark.parametrize(
    ("low", "high"),
    [((-14, -14, -14), (14, 14, 14)), ((-14, -14, 0), (14, 14, 0)), ((-60, -55, -15), (15, 15, 30))],
    ids=["tight", "flat", "loose"],
)
def test_a_box_picks_its_nodule(outliner, chest, low, high):
    mask = outliner.within(chest, NODULE_LPS_MM + corners(low, high))
    assert centre_of(mask) == pytest.approx(NODULE_LPS_MM, abs=2)
    assert equivalent_mm(chest, mask) == pytest.approx(NODULE_MM, abs=1.5)


def test_a_box_beside_a_nodule_is_refused(outliner):
    scan = sphere_scan(8, 1.0, np.random.default_rng(0))
    with pytest.raises(NothingToOutlineError, match="no nodule to outline in the box"):
        outliner.within(scan, corners((6, -5, -5), (15, 5, 5)))


@pytest.mark.parametrize("side", [1, 4])
@pytest.mark.parametrize("level_hu", [-1000, 40])
def test_a_mark_on_nothing_keeps_its_place_and_size(outliner, side, level_hu):
    grid = sphere_scan(30, 5.0, np.random.default_rng(0)).hu
    scan = Scan(grid.with_array(np.full_like(grid.array, level_hu)))
    between_slices = grid.to_lps([5.5, 40, 40])
    mask = outliner.refine(scan, mark(between_slices, side))
    assert 0 < mask.array.sum() * mask.voxel_mm3 < 300
    assert centre_of(mask) == pytest.approx(between_slices, abs=3)


def test_val_nodules_are_outlined_like_the_readers(outliner, shared):
    crops = Dataset.open(shared / "data").crops("val")
    clicked = click_each(outliner, crops)
    dice = [
        2
        * holds(c.mask, c.crop.mask.to_lps(np.argwhere(c.crop.mask.array))).sum()
        / (c.mask.array.sum() + c.crop.mask.array.sum())
        for c in clicked
    ]
    errors_mm = [(6 / np.pi * c.measurements.volume_mm3) ** (1 / 3) - c.crop.diameter_mm for c in clicked]
    assert len(clicked) >= len(crops) - 2
    assert np.mean(dice) >= 0.79
    assert np.median(np.abs(errors_mm)) < 0.6
