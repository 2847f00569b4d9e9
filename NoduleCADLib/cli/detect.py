"""`nodulecad detect`."""

import argparse
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..exports.reports import SEG_FILE, why_no_dicom, write_reports
from ..exports.results import read_findings, write_results
from ..findings.review import decide_exam
from ..reading import scan_name
from ..scan import Scan
from ..settings import DetectSettings
from ..tables import CANDIDATE_COLUMNS, write_csv
from ..version import __version__
from .batch import run_batch
from .folders import ResultFolders
from .messages import show_findings

if TYPE_CHECKING:
    from ..inference import Progress
    from ..pipeline import Engine


def run(arguments: argparse.Namespace) -> bool:
    settings = DetectSettings(
        min_score=arguments.min_score,
        lung_mask=not arguments.no_lung_mask,
        planes=tuple(dict.fromkeys(arguments.planes)),
        exhaustive=arguments.exhaustive,
    )
    folders = ResultFolders(arguments.out, "detect")
    report, dicom = arguments.report, arguments.dicom
    guideline = arguments.guideline and arguments.guideline.replace("-", "_")

    def job(engine: "Engine", path: Path, scan: Scan, progress: "Progress") -> None:
        name = scan_name(path)
        folder = folders.folder_for(name, scan)
        extras = (report, dicom, guideline, _files_digest(scan)) if report or dicom else ()
        recipe = repr((__version__, engine.models, settings, scan.notes, extras))
        messages: list[str] = []

        def write(draft: Path) -> None:
            result = engine.detect(scan, settings, progress)
            result = replace(result, findings=decide_exam(result.findings, guideline=guideline))
            write_results(draft, scan, result)
            if extras:
                progress("Writing the reports", 1.0)
                written = write_reports(
                    draft, scan, result, features=engine.features, report=report, dicom=dicom, name=name
                )
                messages.extend(written.messages)

        reused = folder.is_done(recipe)
        if not reused:
            folder.fill(recipe, write)
        elif dicom and not (folder.path / SEG_FILE).exists():
            messages.append(why_no_dicom(scan))
        findings = read_findings(folder.path)
        show_findings(replace(findings, notes=(*findings.notes, *messages)), folder.path, reused=reused)

    try:
        return run_batch(arguments.scans, job, arguments)
    finally:
        _write_candidates(arguments.out / "candidates.csv", folders)


def _files_digest(scan: Scan) -> str:
    """Reports name the patient and the images, which can change while the voxels stay the same."""
    paths = [image.path for image in scan.series.slices] if scan.series else []
    states = [(path, (state := path.stat()).st_size, state.st_ctime_ns, state.st_mtime_ns) for path in paths]
    return hashlib.sha256(ascii(states).encode()).hexdigest()


def _write_candidates(path: Path, folders: ResultFolders) -> None:
    # A series that was read twice, under two names, is listed once.
    finished = dict(folders.finished())
    if finished:
        rows = [
            (series, *nodule.centre_lps_mm, nodule.score)
            for series, folder in finished.items()
            for nodule in read_findings(folder).nodules
        ]
        write_csv(path, CANDIDATE_COLUMNS, rows)
