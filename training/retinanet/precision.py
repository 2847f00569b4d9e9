"""Average precision of boxes, by the rules of PASCAL VOC that EDICNet follows."""

import numpy as np
from numpy.typing import NDArray

# The score of a true box that was never found.
_MISSED = -1.0


def outcomes(found: NDArray[np.float64], truth: NDArray[np.float64], least_iou: float) -> NDArray[np.float64]:
    """For one slice, a row of score and truth for each box that was found and each that was missed.

    `found` has rows of a box and its score. A second box on one nodule is false.
    """
    missed, rows = np.ones(len(truth), bool), []
    for *box, score in found[np.argsort(-found[:, 4], kind="stable")]:
        shared = (np.minimum(box[2:], truth[:, 2:]) - np.maximum(box[:2], truth[:, :2])).clip(0).prod(1)
        areas = np.subtract(box[2:], box[:2]).prod() + (truth[:, 2:] - truth[:, :2]).prod(1)
        ious = shared / (areas - shared)
        hit = len(truth) > 0 and ious.max() >= least_iou and missed[ious.argmax()]
        if hit:
            missed[ious.argmax()] = False
        rows.append((score, hit))
    return np.array(rows + [(_MISSED, True)] * missed.sum(), float).reshape(-1, 2)


def average_precision(rows: NDArray[np.float64]) -> float:
    """The area under the envelope of the precision-recall curve of `outcomes`; NaN without a true box."""
    # Among equal scores the false boxes come first, so that no order of the slices can flatter the curve.
    scores, true = rows[np.lexsort((rows[:, 1], -rows[:, 0]))].T
    hits = true[scores > _MISSED]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope @ hits / true.sum()) if true.any() else np.nan
