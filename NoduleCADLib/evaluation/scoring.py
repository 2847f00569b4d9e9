"""From a table of marks to froc.json and froc.png."""

import itertools
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import write_text
from ..tables import read_candidates
from .froc import RATES, Froc, interval_95
from .matching import match_marks
from .reference import load_reference

# The size thresholds of Lung-RADS.
SIZE_EDGES_MM = (0, 6, 8, 15, math.inf)
_CURVE_RATES = np.geomspace(RATES[0], RATES[-1], 121)


def evaluate(
    candidates_csv: str | Path,
    reference_dir: str | Path,
    out_dir: str | Path,
    *,
    size_edges_mm: Sequence[float] = SIZE_EDGES_MM,
    title: str = "",
) -> dict[str, Any]:
    """Write froc.json and froc.png to `out_dir`, and return what froc.json holds."""
    # Matching and the reference are used where matplotlib is not installed.
    from .plot import write_plot

    candidates = read_candidates(candidates_csv)
    reference = load_reference(reference_dir)
    if candidates and not candidates.keys() & reference.keys():
        raise InputError(
            f"{candidates_csv}: no seriesuid in it, such as {next(iter(candidates))!r}, is in the "
            "reference's seriesuids.csv"
        )
    diameters = [truth.nodules[:, 3] for truth in reference.values()]
    if not any(map(len, diameters)):
        raise InputError(f"{reference_dir}: the listed scans have no nodules, so there is no sensitivity")

    nodule_scores, false_scores = [], []
    for scan, truth in reference.items():
        marks = candidates.get(scan, np.empty((0, 4)))
        match = match_marks(marks[:, :3], marks[:, 3], truth)
        nodule_scores.append(match.nodule_scores)
        false_scores.append(marks[match.is_false, 3])

    by_size, size_curves = [], {}
    for low, high in itertools.pairwise(size_edges_mm):
        sized = [scores[(d >= low) & (d < high)] for scores, d in zip(nodule_scores, diameters, strict=True)]
        if count := sum(map(len, sized)):
            own, size = Froc(sized, false_scores), _size_name(low, high)
            by_size.append({"size": size, "nodules": count, **_summary(own)})
            size_curves[f"{size} (n = {count})"] = own.sensitivities(_CURVE_RATES)

    froc = Froc(nodule_scores, false_scores)
    at_rates, along_curve = np.split(froc.resampled([*RATES, *_CURVE_RATES]), [len(RATES)], axis=1)
    figures = {
        **_summary(froc),
        "false_positives_per_scan": list(RATES),
        "cpm_interval_95": interval_95(at_rates.mean(1)).tolist(),
        "sensitivity_intervals_95": interval_95(at_rates).T.tolist(),
        "by_size": by_size,
        "scans": len(reference),
        "nodules": sum(map(len, diameters)),
        "nodules_found": int(np.isfinite(np.concatenate(nodule_scores)).sum()),
        "false_positives": sum(map(len, false_scores)),
        "marks_on_unlisted_scans": sum(len(m) for scan, m in candidates.items() if scan not in reference),
    }
    curve = froc.sensitivities(_CURVE_RATES)
    band = interval_95(along_curve)
    write_plot(Path(out_dir, "froc.png"), figures, _CURVE_RATES, curve, band, size_curves, title)
    write_text(Path(out_dir, "froc.json"), json.dumps(figures, indent=2) + "\n")
    return figures


def _summary(froc: Froc) -> dict[str, Any]:
    sensitivities = froc.sensitivities()
    return {"cpm": float(sensitivities.mean()), "sensitivities": sensitivities.tolist()}


def _size_name(low: float, high: float) -> str:
    if low == 0:
        return f"under {high} mm"
    return f"{low} mm and over" if high == math.inf else f"{low} to {high} mm"
