"""The files that are written on request: the PDF, the table of nodules, and DICOM SEG and SR."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..files import replacing_in
from ..findings.model import Result
from ..scan import Scan
from ..volume import Box, Volume

if TYPE_CHECKING:
    from .source import Source

PDF_FILE, TABLE_FILE, SEG_FILE, SR_FILE = FILES = ("report.pdf", "nodules.csv", "seg.dcm", "sr.dcm")

# `Engine.features`: the learned features over one box of a scan, the clearest first. There may be none.
Features = Callable[[Scan, Box], tuple[Volume, ...]]


@dataclass(frozen=True)
class Written:
    files: tuple[str, ...]
    # Sentences for the user on what could not be done as they asked.
    messages: tuple[str, ...]


def write_reports(
    folder: Path,
    scan: Scan,
    result: Result,
    *,
    features: Features,
    report: bool = True,
    dicom: bool = False,
    name: str = "",
) -> Written:
    """`report` asks for the PDF and the table, and `dicom` for SEG and SR. Rejected marks are left out.

    The PDF shows `name` for a scan without DICOM headers, which has nothing else to identify it.
    """
    source, no_dicom = _source(scan)
    messages = [no_dicom] if dicom and no_dicom else []
    with replacing_in(folder) as draft:
        if report:
            from .pdf import write_pdf
            from .table import write_table

            messages += write_pdf(draft / PDF_FILE, scan, source, result, features, name)
            write_table(draft / TABLE_FILE, result.findings)
            if scan.series and not source:
                messages.append(
                    f"{PDF_FILE} does not name the patient, since the DICOM files were not found."
                )
        if dicom and source and not no_dicom:
            from .dicom import write_dicom

            write_dicom(draft / SEG_FILE, draft / SR_FILE, scan, source, result)
        files = tuple(file for file in FILES if (draft / file).exists())
    return Written(files, tuple(messages))


def why_no_dicom(scan: Scan) -> str:
    """A sentence if this scan can have no SEG and SR, or else nothing."""
    return _source(scan)[1]


def _source(scan: Scan) -> tuple["Source | None", str]:
    from .source import check_tied, source_of

    source = None
    try:
        source = source_of(scan)
        check_tied(scan, source)
    except InputError as error:
        return source, f"No DICOM SEG or SR was written: {error}."
    return source, ""
