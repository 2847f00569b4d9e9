"""Cross-validation of a segmenter's recipe over the train and val patients, with the whole scans rotated.

Each fold's scores are calibrated on the other folds, and then all are pooled.
"""

import argparse
import json

from NoduleCADLib.files import write_text

from ..arguments import open_dataset
from ..data import Dataset
from ..detector import PRESETS, trials
from ..detector.calibration import fit_calibration, recalibrated, reliability
from ..detector.scores import Scores, print_summary, summarise
from ..rating.folds import patient_folds

FOLDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    trials.add_arguments(parser)
    parser.add_argument("--preset", choices=PRESETS, default="compact")


def run(arguments: argparse.Namespace) -> None:
    dataset = open_dataset(arguments)
    folds: list[Scores] = []
    for number, split in enumerate(splits(dataset)):
        folds += trials.trial(arguments, f"fold-{number}", arguments.preset, dataset.with_split(split))
    calibrated = [
        recalibrated(fold, fit_calibration(Scores.joined(folds[:i] + folds[i + 1 :]), dataset.reference))
        for i, fold in enumerate(folds)
    ]
    pooled = Scores.joined(calibrated)
    figures = summarise(pooled) | {
        "folds": [fold.sensitivities()[0].mean() for fold in calibrated],
        "reliability": reliability(pooled, dataset.reference),
    }
    print_summary(figures)
    print("Pooled CPM of each fold:", *(f"{cpm:.3f}" for cpm in figures["folds"]))
    for band in figures["reliability"]:
        print("Scores {from:g} to {to:g}: {marks} marks, mean {score:.2f}, true {true:.2f}".format(**band))
    write_text(arguments.out / "folds.json", json.dumps(figures, indent=1))


def splits(dataset: Dataset) -> list[dict[str, str]]:
    """Each patient is val in one. The last has the val patients' scans, and the others share the rest."""
    patients = [crop.patient_id for split in ("train", "val") for crop in dataset.crops(split)]
    fold_of = dict(zip(patients, patient_folds(patients, FOLDS).tolist(), strict=True))
    fold_of |= {scan.patient_id: i % (FOLDS - 1) for i, scan in enumerate(dataset.scans("train"))}
    fold_of |= {scan.patient_id: FOLDS - 1 for scan in dataset.scans("val")}
    return [{p: "val" if own == fold else "train" for p, own in fold_of.items()} for fold in range(FOLDS)]
