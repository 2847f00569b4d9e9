"""Reading a likely mark again in mirror images, since one reading depends on how it falls on the grid."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .candidates import Candidate, log_odds, raw_score
from .inference import CONTEXT, Inference
from .volume import Volume

# The direction of each axis. With the image itself, every axis runs each way twice.
_MIRRORS = ((1, -1, -1), (-1, 1, -1), (-1, -1, 1))
_LEAST_RAW_SCORE = 0.3
# Bounds the time in a lung full of nodules.
_MOST_MARKS = 40


def reread(
    inference: Inference, hu: Volume, candidates: Sequence[Candidate], planes: Sequence[str]
) -> list[Candidate]:
    """The candidates, given best first. The likely ones get the mean log odds of four readings."""
    return [
        _reread(inference, hu, candidate, inference.trained(planes))
        if rank < _MOST_MARKS and candidate.raw_score >= _LEAST_RAW_SCORE and not candidate.is_mass
        else candidate
        for rank, candidate in enumerate(candidates)
    ]


def _reread(inference: Inference, hu: Volume, candidate: Candidate, planes: Sequence[str]) -> Candidate:
    corners = candidate.mask.corners_lps_mm()
    around = hu.crop(hu.box_around(corners, (CONTEXT + 2) * hu.spacing_mm.max()))
    scores = [candidate.raw_score]
    for directions in _MIRRORS:
        flips = tuple(slice(None, None, direction) for direction in directions)
        mirrored = around.crop(flips)
        features, box = inference.features(mirrored.array), mirrored.box_around(corners)
        mean = np.mean([inference.plane(features, plane, box, CONTEXT) for plane in planes], 0)
        scores.append(raw_score(mean[candidate.mask.array[flips]]))
    return replace(candidate, raw_score=1 / (1 + math.exp(-np.mean([log_odds(score) for score in scores]))))
