"""Scoring each preset's folds together: the paper's table, and its FROC curves by nodule size."""

import argparse
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import RATES, Reference, evaluate, load_reference
from NoduleCADLib.files import write_text
from NoduleCADLib.settings import PLANES
from NoduleCADLib.tables import CANDIDATE_COLUMNS, read_candidates, write_csv

from ..data.tables import SUBSETS, write_reference
from ..rating.statistics import markdown_table
from .fold import Fold
from .paper import PUBLISHED

# The paper draws its line at 5 mm.
_SIZE_EDGES_MM = (0, 5, 10, 20, math.inf)


@dataclass(frozen=True)
class _Run:
    folder: Path
    folds: list[Fold]
    # How it falls short of the protocol; empty if it does not.
    shortfall: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="the --out of a preset's folds")
    parser.add_argument("--data", type=Path, required=True, help="the data folder")
    parser.add_argument("--out", type=Path, required=True, help="gets table.md, and a folder for each RUN")
    parser.add_argument("--partial", action="store_true", help="score an incomplete run, and label it so")


def run(arguments: argparse.Namespace) -> None:
    reference = load_reference(arguments.data / "luna16")
    runs = [_read_run(folder.resolve(), reference) for folder in arguments.runs]
    if len({one.folder.name for one in runs}) < len(runs):
        raise InputError("Each RUN needs a folder name of its own, which names its row")
    for one in runs:
        if one.shortfall and not arguments.partial:
            raise InputError(
                f"{one.folder} is incomplete: {one.shortfall}. Give --partial to score it anyway."
            )
    rows = [
        row for one in runs for row in _rows(one, _score(one, reference, arguments.out / one.folder.name))
    ]
    table = markdown_table(["Experiment", *(f"{rate:g} FP" for rate in RATES), "CPM"], rows)
    write_text(arguments.out / "table.md", table + "\n")
    print(f"{table}\n\nWrote table.md, and each run's froc.png and froc.json, to {arguments.out}")


def _read_run(folder: Path, reference: Reference) -> _Run:
    folds = []
    for subset in SUBSETS:
        if (path := folder / f"fold-{subset}/fold.json").is_file():
            try:
                folds.append(Fold(**json.loads(path.read_bytes())))
            except (TypeError, ValueError) as error:
                raise InputError(f"{path} is damaged. Run that fold again.") from error
            if folds[-1].subset != subset:
                raise InputError(f"{path} is that of subset {folds[-1].subset}")
    if not folds:
        raise InputError(f"{folder} holds no finished fold")
    first = folds[0]
    for fold in folds:
        if (fold.preset, fold.planes, fold.options) != (first.preset, first.planes, first.options):
            raise InputError(f"{folder}: folds {first.subset} and {fold.subset} were run with other settings")
    series = [uid for fold in folds for uid in fold.series]
    if len(set(series) & reference.keys()) < len(series):
        raise InputError(f"{folder}: its folds were not made from this data folder's subsets")
    shortfalls = []
    if absent := sorted(set(SUBSETS) - {fold.subset for fold in folds}):
        shortfalls.append(f"no fold {', '.join(map(str, absent))}")
    if len(series) < len(reference):
        shortfalls.append(f"{len(series)} of {len(reference)} scans searched")
    if partial := [fold.training_scans for fold in folds if not fold.is_whole]:
        shortfalls.append(f"trained on as few as {min(partial)} scans")
    return _Run(folder, folds, "; ".join(shortfalls))


def _score(one: _Run, reference: Reference, out: Path) -> dict[str, Any]:
    """Over the scans that were searched. What it leaves in `out` is what `nodulecad evaluate` takes."""
    rows = []
    for fold in one.folds:
        marks = read_candidates(one.folder / f"fold-{fold.subset}/candidates.csv")
        rows += [(uid, *mark) for uid in fold.series if uid in marks for mark in marks[uid].tolist()]
    write_csv(out / "candidates.csv", CANDIDATE_COLUMNS, rows)
    searched = {uid for fold in one.folds for uid in fold.series}
    write_reference(out / "reference", {uid: truth for uid, truth in reference.items() if uid in searched})
    title = one.folder.name + (": INCOMPLETE, not a LUNA16 result" if one.shortfall else "")
    return evaluate(out / "candidates.csv", out / "reference", out, size_edges_mm=_SIZE_EDGES_MM, title=title)


def _rows(one: _Run, figures: dict[str, Any]) -> list[list[str]]:
    fold = one.folds[0]
    planes = "" if fold.planes == list(PLANES) else f", {' and '.join(fold.planes)}"
    name = one.folder.name.replace("|", "\\|") + (
        "" if one.folder.name == fold.preset else f" ({fold.preset})"
    )
    name += planes + (f" (INCOMPLETE, not a LUNA16 result: {one.shortfall})" if one.shortfall else "")
    intervals = [*figures["sensitivity_intervals_95"], figures["cpm_interval_95"]]
    rows = [
        [name, *(f"{value:.3f}" for value in (*figures["sensitivities"], figures["cpm"]))],
        ["95% interval", *(f"{low:.3f} to {high:.3f}" for low, high in intervals)],
    ]
    if (published := PUBLISHED.get((fold.preset, bool(planes)))) and fold.planes in (list(PLANES), ["axial"]):
        rows.append([f"The paper's {fold.preset}{planes}", *(f"{value:.3f}" for value in published)])
    return rows
