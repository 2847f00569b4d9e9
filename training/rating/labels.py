"""LIDC's ratings, or a lab's labels, as the answers to the network's questions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from NoduleCADLib.networks.hscnn import QUESTIONS

from ..data.crops import Crop

# Question -> the LIDC rating, the readers' mean at which the answer turns, and the side (1: above) of "yes".
# No mean of three or four ratings lies on a turning point, except malignancy's.
RULES: dict[str, tuple[str, float, int]] = {
    "subsolid": ("texture", 3.9, -1),
    "ground_glass": ("texture", 2.1, -1),
    "poorly_defined": ("margin", 3.4, -1),
    "spiculated": ("spiculation", 2.9, 1),
    "lobulated": ("lobulation", 2.9, 1),
    "calcified": ("calcification", 5.4, -1),
    "elongated": ("sphericity", 3.4, -1),
    "subtle": ("subtlety", 3.4, -1),
    "malignant": ("malignancy", 3.0, 1),
}
# The distance from the turning point, in rating points, at which a target is 0.73. Calcification's numbers
# are kinds and not degrees, so its targets are nearly hard.
_SOFTNESS = dict.fromkeys(RULES, 0.7) | {"calcified": 0.1, "malignant": 0.25}
# A lab's yes or no counts as a margin that leaves no doubt.
_CERTAIN = 10.0


def margins(crops: Sequence[Crop]) -> NDArray[np.float64]:
    """(N, QUESTIONS): how far the readers' mean lies on the side of "yes". 0 is undecided or unlabelled."""
    return np.nan_to_num(_margins(crops))


def soft_labels(crops: Sequence[Crop]) -> NDArray[np.float32]:
    """Targets that keep how strongly the readers leaned, which a yes or no would lose. NaN if unlabelled."""
    return expit(_margins(crops) / [_SOFTNESS[question] for question in QUESTIONS]).astype(np.float32)


def has_both_answers(leanings: NDArray) -> NDArray[np.bool_]:
    """For each column of margins. Nothing can be learned of a question that has not."""
    return np.asarray((leanings > 0).any(0) & (leanings < 0).any(0))


def _margins(crops: Sequence[Crop]) -> NDArray[np.float64]:
    return np.array([[_margin(crop, question) for question in QUESTIONS] for crop in crops])


def _margin(crop: Crop, question: str) -> float:
    if question in crop.answers:
        return _CERTAIN if crop.answers[question] else -_CERTAIN
    name, turn, side = RULES[question]
    return (float(np.mean(crop.ratings[name])) - turn) * side if crop.ratings[name] else np.nan
