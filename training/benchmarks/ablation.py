"""The paper's ablation at compact size: trains each variant for equal steps, and scores it."""

import argparse

import numpy as np
from numpy.typing import NDArray

from NoduleCADLib.evaluation.froc import interval_95
from NoduleCADLib.files import write_text
from NoduleCADLib.settings import PLANES

from ..arguments import open_dataset
from ..detector import trials
from ..detector.scores import Scores
from ..luna16.paper import PUBLISHED

add_arguments = trials.add_arguments

_AXIAL = PLANES[:1]
# Plain MIP comes first, as the others are compared with it.
VARIANTS = ("mip", "naive", "maxmip", "attentionmip", "maxmip-enc", "attentionmip-enc")
_ALSO_TRAINED_AXIAL = "maxmip-enc"


def run(arguments: argparse.Namespace) -> None:
    dataset, rows = open_dataset(arguments), {}
    for variant in VARIANTS:
        rows[variant, "three", "three"], rows[variant, "three", "axial"] = trials.trial(
            arguments, variant, f"compact-{variant}", dataset, PLANES, (PLANES, _AXIAL)
        )
    variant = _ALSO_TRAINED_AXIAL
    (rows[variant, "axial", "axial"],) = trials.trial(
        arguments, f"{variant}-axial", f"compact-{variant}", dataset, _AXIAL, (_AXIAL,)
    )
    write_text(arguments.out / "ablation.md", text := table(rows))
    print(text, end="")


def table(rows: dict[tuple[str, str, str], Scores]) -> str:
    """In Markdown. Each gain is over the first row, on the same resamples."""
    first = next(iter(rows.values()))
    lines = [
        "| Variant | Planes trained | Planes read | Pooled CPM | Gain | With margins | Gain | Paper |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for names, scores in rows.items():
        cells = list(names)
        for margins in False, True:
            found, draws = scores.sensitivities(margins=margins)
            base, base_draws = first.sensitivities(margins=margins)
            cells += [_cpm(found, draws, ""), _cpm(found - base, draws - base_draws, "+")]
        variant, trained, read = names
        cells.append(f"{PUBLISHED[variant, read == 'axial'][-1]:.3f}" if trained == read else "")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _cpm(found: NDArray[np.float64], draws: NDArray[np.float64], sign: str) -> str:
    low, high = interval_95(draws.mean(1))
    return f"{found.mean():{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"
