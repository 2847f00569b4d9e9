"""The AUC of an HSCNN for each label that the val nodules have, within their own masks."""

import argparse
from pathlib import Path

import numpy as np
import torch

from NoduleCADLib.errors import InputError
from NoduleCADLib.measure import measure
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.rating import load_rater
from NoduleCADLib.scan import Scan

from ..arguments import add_data_arguments, open_dataset
from ..rating.labels import has_both_answers, margins
from ..rating.statistics import auc, print_table, with_interval
from .rating import _chances


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--model", type=Path, help="weights of either HSCNN; default: the shipped ones")


def run(arguments: argparse.Namespace) -> None:
    crops = [crop for crop in open_dataset(arguments).crops("val") if crop.is_outlined]
    if not crops or not has_both_answers(margins(crops)).any():
        raise InputError(f"No label has both a yes and a no among the val nodules of {arguments.data}")
    rater, leanings = load_rater(arguments.model, torch.device("cpu")), margins(crops)
    ratings = (rater.rate(Scan(crop.hu), crop.mask, measure(Scan(crop.hu), crop.mask)) for crop in crops)
    chances, patients = np.array(list(map(_chances, ratings))), np.array([c.patient_id for c in crops])
    rows = []
    for number in np.flatnonzero(has_both_answers(leanings)):
        known = leanings[:, number] != 0
        yes = leanings[known, number] > 0
        score = with_interval(auc, patients[known], yes, chances[known, number])
        rows.append([QUESTIONS[number], f"{yes.sum()} of {len(yes)}", score])
    print_table(", ".join(rater.models.values()), ["Label", "Yes", "AUC (95% interval)"], rows)
