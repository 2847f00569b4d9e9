"""Training a detector on nine of LUNA16's subsets, and running the whole pipeline on the tenth."""

import argparse
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from NoduleCADLib.errors import InputError
from NoduleCADLib.files import write_text
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import PLANES, DetectSettings
from NoduleCADLib.tables import CANDIDATE_COLUMNS, read_candidates, write_csv

from .. import presets, processes
from ..arguments import add_data_arguments
from ..data import Dataset
from ..data.scans import WholeScan
from ..data.tables import SUBSETS, Member, read_subsets


@dataclass(frozen=True)
class Fold:
    """fold.json, which is written last."""

    preset: str
    planes: list[str]
    # What was given in place of the preset's own schedule.
    options: dict[str, Any]
    subset: int
    # Those that were searched, whether or not anything was marked in them.
    series: list[str]
    training_scans: int
    # Whether all of LUNA16 was there to train on and to search.
    is_whole: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    presets.add_arguments(parser, presets.DETECTORS)
    parser.add_argument("subset", type=int, choices=SUBSETS, help="the subset to leave out and search")
    add_data_arguments(parser, split=False)
    parser.add_argument("--out", type=Path, required=True, help="the preset's folder, which gets fold-SUBSET")
    parser.add_argument("--partial", action="store_true", help="go on although scans of LUNA16 are missing")


def run(arguments: argparse.Namespace) -> None:
    dataset, subset = Dataset.open(arguments.data, arguments.scans), arguments.subset
    members = read_subsets(dataset.folder / "luna16")
    if not members:
        raise InputError(
            f"{dataset.folder} does not tell LUNA16's subsets. Make it with `prepare luna16`, or list "
            "seriesuid,patient_id,subset in luna16/subsets.csv."
        )
    dataset = dataset.with_split(fold_split(members, subset))
    training, held_out = dataset.scans("train"), dataset.scans("val")
    searched = [s for s in held_out if s.series_uid in members and members[s.series_uid].subset == subset]
    missing = dataset.reference.keys() - {scan.series_uid for scan in (*training, *held_out)}
    if not searched:
        raise InputError(f"{dataset.folder} has no whole scan of subset {subset}")
    if missing and not arguments.partial:
        raise InputError(
            f"{dataset.folder} lacks {len(missing)} of LUNA16's {len(dataset.reference)} scans. "
            "Prepare them, or give --partial for a trial."
        )

    out = arguments.out / f"fold-{subset}"
    weights = presets.train(arguments, dataset, out)
    if processes.rank() > 0:
        return
    (out / "fold.json").unlink(missing_ok=True)
    planes = [plane for plane in PLANES if plane in (arguments.planes or PLANES)]
    rows = _search(searched, weights, tuple(planes), arguments.device, out / "marks")
    write_csv(out / "candidates.csv", CANDIDATE_COLUMNS, rows)
    series, options = [scan.series_uid for scan in searched], presets.schedule_options(arguments)
    fold = Fold(arguments.preset, planes, options, subset, series, len(training), not missing)
    write_text(out / "fold.json", json.dumps(asdict(fold), indent=1) + "\n")
    print(f"Wrote {len(rows)} marks on {len(searched)} scans to {out / 'candidates.csv'}")


def fold_split(members: dict[str, Member], subset: int) -> dict[str, str]:
    """One patient has scans in two subsets, and is trained on for neither."""
    held_out = {member.patient_id for member in members.values() if member.subset == subset}
    return {m.patient_id: "val" if m.patient_id in held_out else "train" for m in members.values()}


def _search(
    scans: Sequence[WholeScan], weights: Path, planes: tuple[str, ...], device: str, folder: Path
) -> list[tuple[Any, ...]]:
    """Each scan's marks are kept under a name that stands for the scan, the weights and the planes."""
    from NoduleCADLib.pipeline import Engine  # needs SimpleITK, which training does not

    engine, settings = Engine(device=device, model=weights), DetectSettings(min_score=0, planes=planes)
    rows: list[tuple[Any, ...]] = []
    for scan in tqdm(scans, "Scans", disable=None):
        uid, digest = scan.series_uid, hashlib.sha256(repr((scan.key, engine.models, planes)).encode())
        path = folder / f"{digest.hexdigest()[:24]}.csv"
        if not path.exists():
            marks = engine.detect(Scan(scan.native), settings).findings.nodules
            write_csv(path, CANDIDATE_COLUMNS, [(uid, *mark.centre_lps_mm, mark.score) for mark in marks])
        rows += [(uid, *mark) for own in read_candidates(path).values() for mark in own.tolist()]
    return rows
