"""RetinaNet's average precision on the axial slices of val patients, at IoU 0.5 and 0.1.

Whole slices are chosen as in EDICNet, and come from a prepared data folder. Slices of nodule crops hold many
more nodules, but so little background that their figures cannot be set beside the paper's.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from NoduleCADLib.devices import choose_device, fast_dtype
from NoduleCADLib.errors import InputError
from NoduleCADLib.networks.blocks import for_inference
from NoduleCADLib.networks.retinanet import RetinaNet, load_retinanet

from ..arguments import add_data_arguments, open_dataset
from ..data import Dataset
from ..data.slices import EMPTY_SLICES, Slice, box_of, read_slices
from ..rating.statistics import print_table, with_interval
from ..retinanet.mosaics import TYPICAL_FIELD_MM, large_slices, on_marked, others_in
from ..retinanet.precision import average_precision, outcomes

IOUS = (0.5, 0.1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--model", type=Path, required=True, help="a RetinaNet's weights")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def run(arguments: argparse.Namespace) -> None:
    dataset, loaded = open_dataset(arguments), load_retinanet(arguments.model)
    device = choose_device(arguments.device)[0]
    network = for_inference(loaded.network, device, fast_dtype(device))
    whole = [(file.parent.name, one) for file in dataset.slice_files("val") for one in read_slices(file)]
    sets = [("Whole slices", whole, None), ("Crop slices", list(_crop_slices(dataset)), TYPICAL_FIELD_MM)]
    rows = [[name, *_figures(network, slices, field_mm)] for name, slices, field_mm in sets if slices]
    if not rows:
        raise InputError(f"{arguments.data} has no slices or crops of val patients")
    header = ["", "Patients", "Slices", "With a nodule", "Boxes", *(f"AP at IoU {iou}" for iou in IOUS)]
    print_table(loaded.identity, header, rows)
    if not whole:
        print("\nThere are no whole slices in this folder: `python -m training prepare` makes them.")


def _crop_slices(dataset: Dataset) -> Iterator[tuple[str, Slice]]:
    """The paper's selection within each crop, less the slices through anything else that was marked."""
    rng = np.random.default_rng(0)
    for crop in dataset.crops("val"):
        mask, others = crop.mask.array, others_in(crop, dataset.marked)
        large, empty = large_slices(crop.mask), rng.permutation(np.flatnonzero(~mask.any((1, 2))))
        for at in (*large, *empty[:EMPTY_SLICES]):
            section = crop.hu.crop((slice(at, at + 1), slice(None), slice(None)))
            if not on_marked(section, others).any():
                boxes = box_of(mask[at])[None] if at in large else np.empty((0, 4))
                yield crop.patient_id, Slice(section.array[0], section.spacing_mm[1:], boxes)


def _figures(network: RetinaNet, slices: list[tuple[str, Slice]], field_mm: float | None) -> list[object]:
    found = [
        network.boxes(
            one.hu[None],
            one.spacing_mm,
            network.config.pixel_for(field_mm or max(one.spacing_mm * one.hu.shape)),
        )[0]
        for _, one in slices
    ]
    counts = [len(one.boxes) for _, one in slices]
    cells: list[object] = [len(dict(slices)), len(slices), np.count_nonzero(counts), sum(counts)]
    for iou in IOUS:
        tables = [outcomes(boxes, one.boxes, iou) for boxes, (_, one) in zip(found, slices, strict=True)]
        patients = np.repeat([patient for patient, _ in slices], list(map(len, tables)))
        cells.append(with_interval(average_precision, patients, np.concatenate(tables), digits=2))
    return cells
