"""The small tables of a data folder."""

import csv
from dataclasses import dataclass
from pathlib import Path

from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import Reference
from NoduleCADLib.files import write_text
from NoduleCADLib.tables import COORDINATES, read_cells, write_csv

SUBSETS = range(10)
SUBSET_COLUMNS = ("seriesuid", "patient_id", "subset")
FINDING_COLUMNS = (*COORDINATES, "diameter_mm")


@dataclass(frozen=True)
class Member:
    """A series' place in LUNA16."""

    patient_id: str
    subset: int


def read_index(path: Path) -> list[dict[str, str]]:
    """The rows of a table that a program wrote."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_split(path: Path) -> dict[str, str]:
    split: dict[str, str] = {}
    for line, row in read_cells(path, ("patient_id", "split")):
        patient, own = row["patient_id"], row["split"].lower()
        if split.setdefault(patient, own) != own:
            raise InputError(f"{path}: line {line} makes {patient} {own}, who is already {split[patient]}")
    return split


def read_subsets(folder: Path) -> dict[str, Member]:
    """By series UID. Empty if this folder of LUNA16's tables does not tell them."""
    path = next((p for p in (folder / "subsets.csv", folder / "scan_geometry.csv") if p.is_file()), None)
    members = {}
    for line, row in read_cells(path, SUBSET_COLUMNS) if path else ():
        if row["subset"] not in map(str, SUBSETS):
            raise InputError(f"{path}: line {line}: a subset is 0 to 9, not {row['subset']!r}")
        members[row["seriesuid"]] = Member(row["patient_id"], int(row["subset"]))
    return members


def write_reference(folder: Path, reference: Reference) -> None:
    """As `load_reference` reads it."""
    write_text(folder / "seriesuids.csv", "".join(f"{uid}\n" for uid in reference))
    for name, part in (("annotations.csv", "nodules"), ("annotations_excluded.csv", "excluded")):
        rows = [(uid, *row) for uid, truth in reference.items() for row in getattr(truth, part).tolist()]
        write_csv(folder / name, ("seriesuid", *FINDING_COLUMNS), rows)
