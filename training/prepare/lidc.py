"""LIDC-IDRI's scans, as DICOM folders or as LUNA16's .mhd files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import ScanTruth, load_reference
from NoduleCADLib.reading import read_scan

from ..data.cache import fingerprint
from ..data.contours import ReadSeries, read_database
from ..data.tables import SUBSETS, read_subsets
from .consensus import nodules_of
from .marked import Job, MarkedNodule, MarkedScan

# A scan much shorter than the one that the readers saw was not copied whole.
_LEAST_LENGTH_SHARE = 0.95


def dicom_jobs(parents: Sequence[Path], contours: Path, luna16: Path | None) -> list[Job]:
    """Each of `parents` holds a folder per patient, named by patient id."""
    folders = {path.name: path for parent in parents for path in parent.iterdir() if path.is_dir()}
    reference, members = (load_reference(luna16), read_subsets(luna16)) if luna16 else ({}, {})
    jobs = [
        Job(
            series.patient_id,
            uid,
            partial(_key, [folder], reference.get(uid)),
            partial(_read, folder, uid, series, reference.get(uid)),
            members[uid].subset if uid in members else None,
        )
        for uid, series in read_database(contours).items()
        if (folder := folders.get(series.patient_id)) and (uid in reference or not luna16)
    ]
    if not jobs:
        raise InputError(
            f"No folder in {', '.join(map(str, parents))} is named for a patient of "
            f"{'LUNA16' if luna16 else 'LIDC-IDRI'}, such as LIDC-IDRI-0001"
        )
    return sorted(jobs, key=lambda job: (job.patient_id, job.series_uid))


def subset_jobs(folder: Path, contours: Path | None, luna16: Path) -> list[Job]:
    """`folder` holds subset0 to subset9, or some of them."""
    reference, members = load_reference(luna16), read_subsets(luna16)
    database = read_database(contours) if contours else {}
    jobs: dict[str, Job] = {}
    for subset in SUBSETS:
        for path in sorted((folder / f"subset{subset}").rglob("[!.]*.mhd")):
            uid = path.stem
            if uid not in reference or (contours and uid not in database):
                raise InputError(f"{path} is not named for a series of LUNA16")
            if uid in jobs:
                raise InputError(f"{path} is in subset{jobs[uid].subset} as well")
            known = database.get(uid) or members.get(uid)
            jobs[uid] = Job(
                known.patient_id if known else uid,
                uid,
                partial(_key, [path, path.with_suffix(".raw"), path.with_suffix(".zraw")], reference[uid]),
                partial(_read, path, uid, database.get(uid), reference[uid]),
                subset,
            )
    if not jobs:
        raise InputError(f"{folder} has no .mhd files in folders named subset0 to subset9")
    return list(jobs.values())


def _key(sources: list[Path], truth: ScanTruth | None) -> str:
    rows = truth and (truth.nodules.tolist(), truth.excluded.tolist())
    return repr((list(map(fingerprint, sources)), rows))


def _read(path: Path, uid: str, series: ReadSeries | None, truth: ScanTruth | None) -> MarkedScan:
    scan = read_scan(path, series_uid=uid)
    step_mm = float(scan.hu.spacing_mm[0])
    if series is None:
        if truth is None:
            raise InputError(f"{path}: nothing tells where its nodules are")
        balls = list(map(MarkedNodule, truth.nodules))
        return MarkedScan(scan, step_mm, balls, truth.excluded, has_outlines=False)
    length_mm, read_mm = len(scan.hu.array) * step_mm, np.ptp(series.heights_mm)
    if length_mm < _LEAST_LENGTH_SHARE * read_mm:
        raise InputError(f"{path}: slices are missing: it spans {length_mm:.0f} mm of {read_mm:.0f} mm")
    grid = scan.hu.reoriented(scan.stored_axes)
    return MarkedScan(scan, series.slice_thickness_mm, *nodules_of(series, grid, truth))
