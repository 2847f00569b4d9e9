"""From boxes on single slices to nodules in 3D."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..volume import Point, Volume, as_point
from .interface import Mark

# A weaker box may join a nodule, but starts none.
_LEAST_SEED_SCORE = 0.15
# Boxes under this share of the best one's score often follow a vessel, so they give the nodule no shape.
_SHAPING_SHARE = 0.5


def stack_boxes(grid: Volume, boxes: Sequence[NDArray[np.float64]]) -> list[Mark]:
    """Each nodule with its best box's score, best first.

    `boxes` has, for each slice of `grid`, rows of left, top, right, bottom and score. The best box that is
    still free takes those centred in it on the slices above and below, as far as there are any.
    """
    free = [np.ones(len(rows), bool) for rows in boxes]
    seeds = [(row[4], depth, i) for depth, rows in enumerate(boxes) for i, row in enumerate(rows)]
    found = []
    for score, depth, i in sorted((seed for seed in seeds if seed[0] >= _LEAST_SEED_SCORE), reverse=True):
        if not free[depth][i]:
            continue
        seed, free[depth][i] = boxes[depth][i], False
        shape = {depth: seed}
        for onward in (range(depth - 1, -1, -1), range(depth + 1, len(boxes))):
            shaping = True
            for at in onward:
                centres = (boxes[at][:, :2] + boxes[at][:, 2:4]) / 2
                taken = free[at] & ((centres >= seed[:2]) & (centres <= seed[2:4])).all(1)
                if not taken.any():
                    break
                free[at] &= ~taken
                best = max(boxes[at][taken], key=lambda row: row[4])
                shaping = shaping and best[4] >= _SHAPING_SHARE * score
                if shaping:
                    shape[at] = best
        found.append(Mark(_centre(grid, shape), float(score), _ellipses(grid, shape)))
    return found


def _centre(grid: Volume, boxes: dict[int, NDArray[np.float64]]) -> Point:
    """Weighted by each box's area and odds, so that a faint end does not draw it off the nodule."""
    left, top, right, bottom, score = np.array(list(boxes.values())).T
    centres = np.c_[list(boxes), (top + bottom - 1) / 2, (left + right - 1) / 2]
    weights = (right - left) * (bottom - top) * score / (1.001 - score)
    return as_point(grid.to_lps(np.average(centres, axis=0, weights=weights)))


def _ellipses(grid: Volume, boxes: dict[int, NDArray[np.float64]]) -> Volume:
    """A mask with the ellipse that fills each of these neighbouring slices' boxes. It is never empty."""
    rows = np.array([boxes[depth] for depth in sorted(boxes)])
    left, top = np.floor(rows[:, :2].min(0)).astype(int).tolist()
    right, bottom = np.ceil(rows[:, 2:4].max(0)).astype(int).tolist()
    part = grid.crop((slice(min(boxes), max(boxes) + 1), slice(top, bottom), slice(left, right)))
    y, x = np.indices(part.array.shape[1:]) + 0.5
    x0, y0, x1, y1 = (rows[:, :4] - [left, top, left, top]).T[..., None, None]
    radius = np.hypot((2 * x - x0 - x1) / (x1 - x0), (2 * y - y0 - y1) / (y1 - y0))
    return part.with_array(radius <= max(1, radius.min()))
