"""`nodulecad characterize`."""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import NothingToOutlineError
from ..exports.results import write_results
from ..findings.model import Result
from ..reading import scan_name
from ..scan import Scan
from ..tables import read_points
from ..volume import Point
from .batch import run_batch
from .folders import ResultFolders
from .messages import show_findings

if TYPE_CHECKING:
    from ..inference import Progress
    from ..pipeline import Engine


def run(arguments: argparse.Namespace) -> bool:
    points: dict[Path, list[Point]] = defaultdict(list)
    if arguments.points:
        for row in read_points(arguments.points):
            points[row.scan].append(row.lps_mm)
    else:
        points[arguments.scan] = arguments.at
    folders = ResultFolders(arguments.out, "characterize")

    def job(engine: "Engine", path: Path, scan: Scan, progress: "Progress") -> None:
        # A nodule's id is its point's place among this scan's points, whether or not the others have one.
        found, failures = {}, []
        for number, point in enumerate(points[path], 1):
            try:
                found[number] = engine.characterize_at(scan, point)
            except NothingToOutlineError as error:
                failures.append(f"point {number}: {error}" if len(points[path]) > 1 else str(error))
        if found:
            result = _joined(found, failures)
            folder = folders.folder_for(scan_name(path), scan)
            folder.fill(repr(points[path]), lambda draft: write_results(draft, scan, result))
            show_findings(result.findings, folder.path)
        if failures:
            raise NothingToOutlineError("; ".join(failures))

    return run_batch(list(points), job, arguments)


def _joined(found: dict[int, Result], failures: list[str]) -> Result:
    first = next(iter(found.values())).findings
    nodules = tuple(replace(one.findings.nodules[0], id=number) for number, one in found.items())
    findings = replace(first, nodules=nodules, notes=(*first.notes, *failures))
    return Result(findings, {number: one.masks[1] for number, one in found.items()})
