"""Turning a detector's raw scores into probabilities."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from NoduleCADLib.candidates import MASS_SCORE
from NoduleCADLib.evaluation import Reference
from NoduleCADLib.networks import retinanet, segmenter
from NoduleCADLib.networks.weights import role_of
from NoduleCADLib.settings import PLANES

from ..data import Dataset
from .marks import by_pipeline, mark_val
from .scores import Scores

Line = tuple[float, float]

_FILES: dict[str, tuple[Any, Any]] = {
    segmenter.ROLE: (segmenter.load_segmenter, segmenter.save_segmenter),
    retinanet.ROLE: (retinanet.load_retinanet, retinanet.save_retinanet),
}
_BANDS = (0.02, 0.1, 0.3, 0.7, 0.9, 1.0)
# Beyond this, a score in double precision is 0 or 1 and has lost its logit.
_MOST_LOGIT = 36.0


def calibrate(weights: Path, dataset: Dataset) -> Line:
    """Fit a slope and an offset on val patients, and store them in the weight file."""
    load, save = _FILES.get(role_of(weights), _FILES[segmenter.ROLE])
    loaded = load(weights)

    def save_with(line: Line, path: Path) -> None:
        loaded.network.config = replace(loaded.network.config, calibration=line)
        save(path, loaded.network, loaded.identity.rpartition(" ")[0])

    with tempfile.TemporaryDirectory() as folder:
        save_with((1.0, 0.0), raw := Path(folder, weights.name))
        scores = mark_val(by_pipeline(raw), dataset, planes=PLANES).scores()
    save_with(line := fit_calibration(scores, dataset.reference), weights)
    return line


def fit_calibration(scores: Scores, reference: Reference) -> Line:
    """Masses are left out, since their score is a cap and says nothing of their evidence."""
    true, false, weight = _examples(scores, reference)
    return fit_logistic(_logits(true[true != MASS_SCORE]), _logits(false[false != MASS_SCORE]), weight)


def recalibrated(scores: Scores, line: Line) -> Scores:
    """With this slope and offset applied to each score's logit. A mass stays at its cap."""

    def moved(values: Sequence[float]) -> tuple[float, ...]:
        old = np.array(values)
        new = special.expit(line[0] * _logits(old) + line[1])
        return tuple(np.where(old == MASS_SCORE, old, new).tolist())

    crops = [
        replace(c, nodule=moved([c.nodule])[0] if c.nodule >= 0 else c.nodule, false=moved(c.false))
        for c in scores.crops
    ]
    scans = [replace(scan, marks=moved(scan.marks), false=moved(scan.false)) for scan in scores.scans]
    return Scores(tuple(crops), tuple(scans))


def reliability(scores: Scores, reference: Reference) -> list[dict[str, float]]:
    """For each band of scores that has marks: their mean score, and the share of them that is true."""
    true, false, weight = _examples(scores, reference)
    values, is_true = np.concatenate([true, false]), np.arange(len(true) + len(false)) < len(true)
    weights, bands = np.where(is_true, weight, 1), []
    for low, high in pairwise(_BANDS):
        if (within := (values > low) & (values <= high)).any():
            score, share = (np.average(v[within], weights=weights[within]) for v in (values, is_true))
            bands.append({"from": low, "to": high, "marks": int(within.sum()), "score": score, "true": share})
    return bands


def _examples(scores: Scores, reference: Reference) -> tuple[NDArray, NDArray, float]:
    """The scores of nodules and of false marks, and the weight of a nodule.

    Crops hold far more nodules than as many scans would, so they are weighted down to the reference's rate.
    """
    nodules_per_scan = float(np.mean([len(truth.nodules) for truth in reference.values()]))
    true = np.array([crop.nodule for crop in scores.crops if crop.nodule >= 0])
    weight = nodules_per_scan * len(scores.scans) / len(scores.crops)
    return true, np.concatenate(scores.false_by_scan()), weight


def _logits(scores: NDArray) -> NDArray:
    return special.logit(scores).clip(-_MOST_LOGIT, _MOST_LOGIT)


def fit_logistic(true: NDArray, false: NDArray, true_weight: float) -> Line:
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
