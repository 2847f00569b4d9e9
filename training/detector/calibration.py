"""Turning the segmenter's raw scores into probabilities."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from NoduleCADLib.networks.segmenter import load_segmenter, save_segmenter
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.settings import PLANES

from ..data import Dataset
from .marks import mark_val


def calibrate(weights: Path, dataset: Dataset) -> tuple[float, float]:
    """Fit a slope and an offset on val patients, and store them in the weight file."""
    loaded = load_segmenter(weights)
    marks = mark_val(Engine(model=weights), dataset, planes=PLANES)
    # Crops hold far more nodules than as many scans would, so they are weighted down to LUNA16's rate.
    nodules_per_scan = np.mean([len(truth.nodules) for truth in dataset.reference.values()])
    nodule_weight = float(nodules_per_scan) * len(marks.scans) / len(marks.crops)
    hits = marks.nodule_scores[np.isfinite(marks.nodule_scores)]
    false = np.concatenate([scan.false_scores for scan in marks.scans])

    network = loaded.network
    old_slope, old_offset = network.config.calibration
    true, false = ((special.logit(scores) - old_offset) / old_slope for scores in (hits, false))
    network.config = replace(network.config, calibration=fit_logistic(true, false, nodule_weight))
    save_segmenter(weights, network, loaded.identity.rpartition(" ")[0])
    return network.config.calibration


def fit_logistic(true: NDArray, false: NDArray, true_weight: float) -> tuple[float, float]:
    """The slope and offset that best tell these two sets of logits apart.

    The slope is at most 1: with few false marks, a steeper fit would only be overconfident.
    """

    def loss(line: NDArray) -> float:
        slope, offset = line
        return (
            -true_weight * special.log_expit(slope * true + offset).sum()
            - special.log_expit(-slope * false - offset).sum()
        )

    slope, offset = optimize.minimize(loss, [1.0, 0.0], bounds=[(0.1, 1.0), (None, None)]).x.tolist()
    return slope, offset
