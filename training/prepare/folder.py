"""Filling a data folder scan by scan, and going on where an earlier run stopped."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tqdm import tqdm

from NoduleCADLib.cli.messages import complain
from NoduleCADLib.errors import InputError
from NoduleCADLib.files import write_text

from .indexes import describe, write_indexes
from .marked import Job
from .records import prepare_scan, read_records, write_scan


@dataclass(frozen=True)
class Recipe:
    """What all the scans of one folder must share."""

    source: str
    spacing_mm: float
    contours: bool = False
    luna16: bool = False
    format_version: int = 1


def write_folder(
    out: Path, jobs: Sequence[Job], recipe: Recipe, split: dict[str, str] | None, luna16: Path | None = None
) -> None:
    """Scans of LIDC-IDRI add to those that `out` has. A lab's table says all that its folder is to hold."""
    _claim(out, recipe)
    records = read_records(out)
    failed, made = [], 0
    try:
        if recipe.source == "lab":
            for uid in records.keys() - {job.series_uid for job in jobs}:
                records.pop(uid).remove(out)
        for job in tqdm(jobs, "Scans", disable=None):
            old = records.get(job.series_uid)
            try:
                digest = hashlib.sha256(repr((recipe, job.patient_id, job.subset, job.key())).encode())
                if old and old.digest == digest.hexdigest():
                    continue
                records.pop(job.series_uid, None)
                prepared = prepare_scan(job, digest.hexdigest(), recipe.spacing_mm)
            except Exception as error:
                complain(error, about=job.patient_id)
                failed.append(job.patient_id)
                records.pop(job.series_uid, None)
                continue
            if old:
                old.remove(out)
            # A failure to write is not this scan's, and would only repeat.
            write_scan(out, prepared)
            records[job.series_uid] = prepared.record
            made += 1
    finally:
        split = write_indexes(out, [records[uid] for uid in sorted(records)], split, luna16)
    print(f"Scans: {made} prepared, {len(jobs) - made - len(failed)} already done, {len(failed)} failed")
    print(describe(list(records.values()), split))
    if failed:
        raise InputError(
            f"{out} lacks scans of {', '.join(failed)}. The same command tries only those again."
        )


def _claim(out: Path, recipe: Recipe) -> None:
    path = out / "prepared.json"
    if path.is_file():
        earlier = json.loads(path.read_bytes())
        for name, value in asdict(recipe).items():
            if earlier.get(name) != value:
                raise InputError(
                    f"{out} was prepared with {name} {earlier.get(name)}, not {value}. Use another --out."
                )
    elif any(out.glob("[!.]*")):
        raise InputError(f"{out} holds other files. Use a new folder for --out.")
    else:
        write_text(path, json.dumps(asdict(recipe), indent=1) + "\n")
