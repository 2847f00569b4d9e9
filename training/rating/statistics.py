"""Figures with 95% intervals from resampling patients, since one patient's nodules are alike."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

from NoduleCADLib.evaluation.froc import interval_95
from NoduleCADLib.masks import holds
from NoduleCADLib.volume import Volume

_RESAMPLES = 1000


def auc(truth: NDArray, scores: NDArray) -> float:
    """The area under the ROC curve; NaN if one class is missing."""
    yes, no = np.count_nonzero(truth), np.count_nonzero(~truth)
    return float((rankdata(scores)[truth].sum() - yes * (yes + 1) / 2) / (yes * no)) if yes and no else np.nan


def dice(found: Volume, truth: Volume) -> float:
    shared_mm3 = holds(found, truth.to_lps(np.argwhere(truth.array))).sum() * truth.voxel_mm3
    return 2 * shared_mm3 / sum(mask.array.sum() * mask.voxel_mm3 for mask in (found, truth))


def with_interval(
    statistic: Callable[..., float], patients: Sequence[str] | NDArray, *columns: ArrayLike, digits: int = 3
) -> str:
    """`statistic(*columns)` as "value (low to high)"."""
    arrays, owners = [np.asarray(column) for column in columns], np.asarray(patients)
    groups = [np.flatnonzero(owners == patient) for patient in np.unique(owners)]
    if not groups:
        return "none"
    rng = np.random.default_rng(0)
    draws = np.empty(_RESAMPLES)
    for draw in range(_RESAMPLES):
        rows = np.concatenate([groups[i] for i in rng.integers(len(groups), size=len(groups))])
        draws[draw] = statistic(*(array[rows] for array in arrays))
    if np.isnan(draws).all():
        return "none"
    low, high = interval_95(draws[~np.isnan(draws)])
    return f"{statistic(*arrays):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n\n{markdown_table(header, rows)}")
