"""Outlines and malignancy ratings of the val nodules, from the detector's own marks and not from a click."""

import argparse
import math
from pathlib import Path

import numpy as np

from NoduleCADLib.errors import InputError
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import DetectSettings

from ..arguments import add_data_arguments, open_dataset
from ..rating.labels import margins
from ..rating.statistics import auc, dice, print_table, with_interval


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--model", type=Path, help="default: the shipped weights")


def run(arguments: argparse.Namespace) -> None:
    engine, crops = Engine(model=arguments.model), open_dataset(arguments).crops("val")
    found, overlaps, ratings = [], [], []
    for crop in crops:
        result = engine.detect(Scan(crop.hu), DetectSettings(lung_mask=False))
        for nodule in result.findings.nodules:
            if math.dist(nodule.centre_lps_mm, crop.centre_lps_mm) < crop.diameter_mm / 2:
                found.append(crop)
                overlaps.append(dice(result.masks[nodule.id], crop.mask))
                ratings.append(nodule.rating.malignancy)
                break
    if not found:
        raise InputError("The detector lists none of the val nodules")
    patients = np.array([crop.patient_id for crop in found])
    leaning = margins(found)[:, QUESTIONS.index("malignant")]
    rated = leaning != 0
    malignancy = with_interval(auc, patients[rated], leaning[rated] > 0, np.array(ratings)[rated])
    rows = [
        ["Mean Dice", len(found), with_interval(np.mean, patients, overlaps)],
        ["Malignancy AUC", rated.sum(), malignancy],
    ]
    print_table(f"Those of {len(crops)} nodules that are listed by default", ["", "Nodules", "Result"], rows)
