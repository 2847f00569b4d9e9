"""A lab's own scans and masks, listed with their labels in a table."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from NoduleCADLib.errors import InputError
from NoduleCADLib.masks import on_grid_of
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.reading import read_scan
from NoduleCADLib.reading.names import VOLUME_READERS, ending_of
from NoduleCADLib.tables import read_cells
from NoduleCADLib.volume import Volume, bounding_box

from ..data.cache import fingerprint
from .marked import Job, MarkedNodule, MarkedScan, finding_of

_BLANKS = ("", "na", "n/a", "nan")
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "present"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "absent"), "no"),
    **dict.fromkeys((*_BLANKS, "unknown"), ""),
}
_PATHOLOGY = {"malignant": "yes", "benign": "no"}
# Ids become names of files.
_PATIENT_ID = re.compile(r"\w([\w. -]{0,62}\w)?")
_LARGEST_MM = 150.0
# Pieces of a mask that lie further apart than this are different nodules.
_GAP_MM = 6.0


@dataclass(frozen=True)
class _Row:
    mask: Path
    # The nodule's number in a mask that holds several.
    value: int | None
    labels: dict[str, str]


def lab_jobs(table: Path, *, is_all_marked: bool) -> list[Job]:
    """Scans are named by patient id and a count, so nothing of their paths or headers is kept."""
    owners: dict[Path, str] = {}
    spellings: dict[str, str] = {}
    rows: dict[Path, list[_Row]] = defaultdict(list)
    for line, cells in read_cells(table, ("patient_id", "scan"), ("mask", "value", *QUESTIONS)):
        patient, scan = cells["patient_id"], (table.parent / cells["scan"]).resolve()
        try:
            if not _PATIENT_ID.fullmatch(patient):
                raise InputError(
                    f"{patient[:80]!r} is not an id of up to 64 letters, digits, '-', '_' or '.'"
                )
            if (other := spellings.setdefault(patient.casefold(), patient)) != patient:
                raise InputError(f"the patient {patient} is spelt {other} further up")
            if owners.setdefault(scan, patient) != patient:
                raise InputError(f"this scan of {patient} is that of {owners[scan]} further up")
            if row := _row(table.parent, cells):
                if any((row.mask, row.value) == (old.mask, old.value) for old in rows[scan]):
                    raise InputError("this mask is listed further up; give each nodule its own mask or value")
                rows[scan].append(row)
        except InputError as error:
            raise InputError(f"{table}: line {line}: {error}") from error
    if not rows:
        raise InputError(f"{table}: no row has a mask; the header must have patient_id,scan,mask")
    jobs, counts = [], Counter[str]()
    for scan, patient in owners.items():
        counts[patient] += 1
        source = (scan, rows[scan], is_all_marked)
        jobs.append(
            Job(patient, f"{patient}_{counts[patient]}", partial(_key, *source), partial(_read, *source))
        )
    return jobs


def _row(folder: Path, cells: dict[str, str]) -> _Row | None:
    """None for a scan that is listed without a nodule."""
    labels = {}
    for question in QUESTIONS:
        answers = _ANSWERS | (_PATHOLOGY if question == "malignant" else {})
        if cells[question].lower() not in answers:
            raise InputError(f"{question} must be yes, no or blank, not {cells[question][:40]!r}")
        labels[question] = answers[cells[question].lower()]
    if (labels["ground_glass"], labels["subsolid"]) == ("yes", "no"):
        raise InputError("a ground-glass nodule is subsolid too")
    mask, value = ("" if cells[name].lower() in _BLANKS else cells[name] for name in ("mask", "value"))
    if not mask:
        if value or any(labels.values()):
            raise InputError("there are labels but no mask")
        return None
    number = re.fullmatch(r"([1-9][0-9]{0,8})(\.0)?", value)
    if value and not number:
        raise InputError(f"value must be a whole number from 1, not {value[:40]!r}")
    return _Row((folder / mask).resolve(), int(number[1]) if number else None, labels)


def _key(scan: Path, rows: list[_Row], is_all_marked: bool) -> str:
    files = [scan, *(row.mask for row in rows)]
    # A header's voxels lie in a file beside it.
    files += [p for f in files if f.suffix in (".mhd", ".nhdr") for p in sorted(f.parent.glob(f"{f.stem}.*"))]
    return repr((list(map(fingerprint, files)), [(row.value, row.labels) for row in rows], is_all_marked))


def _read(path: Path, rows: list[_Row], is_all_marked: bool) -> MarkedScan:
    scan, nodules = read_scan(path), []
    for row in rows:
        try:
            mask = _mask(row, scan.hu)
        except InputError as error:
            raise InputError(f"{row.mask}: {error}") from error
        nodules.append(MarkedNodule(finding_of(mask), mask, mask, row.labels))
    return MarkedScan(scan, float(scan.hu.spacing_mm.max()), nodules, np.empty((0, 4)), is_all_marked)


def _mask(row: _Row, hu: Volume) -> Volume:
    from NoduleCADLib.reading.volume_files import read_volume_file

    if not row.mask.is_file() or ending_of(row.mask) not in VOLUME_READERS:
        raise InputError("there is no such NIfTI, NRRD or MetaImage file")
    labels = read_volume_file(row.mask)
    inside = labels.array != 0 if row.value is None else labels.array == row.value
    if not inside.any():
        raise InputError("the mask is empty" if row.value is None else f"no voxel has the value {row.value}")
    box = bounding_box(inside)
    mask = labels.with_array(inside).crop(box)
    if np.ptp(labels.array[box][mask.array].astype(float)):
        raise InputError("the mask has several values; say in the column value which is this nodule")
    if (length_mm := np.max(mask.array.shape * mask.spacing_mm)) > _LARGEST_MM:
        raise InputError(
            f"the mask spans {length_mm:.0f} mm, and one nodule may span {_LARGEST_MM:g} at most"
        )
    near = ndimage.distance_transform_edt(~mask.array, mask.spacing_mm) <= _GAP_MM / 2
    if (count := ndimage.label(near, np.ones((3, 3, 3)))[1]) > 1:
        raise InputError(f"the mask has {count} separate nodules; give each its own mask or value")
    index = hu.to_index(mask.to_lps(np.argwhere(mask.array)))
    if ((index < -1) | (index > hu.array.shape)).any():
        raise InputError("the mask reaches beyond the scan, so it was not drawn on it")
    return on_grid_of(hu, mask)
