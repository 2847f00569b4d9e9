"""How far nodules stand out from vessels in the learned projection and in a plain MIP, on val crops.

Both are 11 mm axial slabs through the nodule. Contrast is the nodule's mean brightness above the lung's, over
that of the vessels. A vessel is any structure above -500 HU under 7 mm wide that no reader marked.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage

from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan

from ..data import Dataset
from ..detector.sources import BACKGROUND, CropSource

_HALF_SLAB, _LEAST_PIXELS = 5, 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path, help="default: the shipped weights")


def run(arguments: argparse.Namespace) -> None:
    engine, dataset = Engine(model=arguments.model), Dataset.open(arguments.data)
    marked = dataset.marked
    contrasts: dict[str, list[float]] = {"Plain MIP": [], "Learned projection": []}
    for crop in dataset.crops("val"):
        hu = crop.hu.array
        middle = round(crop.hu.to_index(crop.centre_lps_mm)[0])
        slab = slice(middle - _HALF_SLAB, middle + _HALF_SLAB + 1)
        wall = ndimage.maximum_filter(ndimage.minimum_filter(hu > -500, 7), 13)
        unmarked = CropSource(crop, marked[crop.series_uid]).label == BACKGROUND
        clear, mip = (unmarked & ~wall)[slab].all(0), hu[slab].max(0)
        vessels, lung, nodule = clear & (mip > -500), clear & (mip < -700), crop.mask.array[middle]
        if min(vessels.sum(), lung.sum()) < _LEAST_PIXELS or not nodule.any():
            continue
        activations = engine.activations(Scan(crop.hu), lung_mask=False)
        learned = activations.features[activations.best_channel].array[slab].max(0)
        for values, image in zip(contrasts.values(), (mip, learned), strict=True):
            above = image - image[lung].mean()
            values.append(above[nodule].mean() / abs(above[vessels].mean()))
    for name, values in contrasts.items():
        low, median, high = np.percentile(values, (25, 50, 75))
        print(f"{name}: median {median:.1f} (quartiles {low:.1f} to {high:.1f}) on {len(values)} crops")
