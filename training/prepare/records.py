"""One scan's files in a data folder. Its record is written last, so a scan that has one is whole."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from NoduleCADLib.files import write_text
from NoduleCADLib.volume import Volume

from ..data.scans import scan_volumes
from ..data.slices import THICK_SLICE_MM, write_slices
from ..data.store import write_volumes
from ..data.tables import FINDING_COLUMNS
from .cutting import cut_crop
from .marked import Job, MarkedScan


@dataclass(frozen=True)
class Record:
    patient_id: str
    series_uid: str
    subset: int | None
    # Of all that it was made from.
    digest: str
    is_all_marked: bool
    # Its rows of crops/index.csv.
    crops: list[dict[str, Any]]
    excluded: list[list[float]]

    def files(self, folder: Path) -> tuple[Path, Path, Path, Path]:
        """The record itself, the crops, the whole scan and the slices. The last three may be absent."""
        name = f"{self.series_uid}.safetensors"
        record = folder / "records" / f"{self.series_uid}.json"
        return (
            record,
            folder / "crops" / name,
            folder / "volumes" / name,
            folder / "slices" / self.patient_id / name,
        )

    def remove(self, folder: Path) -> None:
        for path in self.files(folder):
            path.unlink(missing_ok=True)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A scan that is ready to be written."""

    record: Record
    marked: MarkedScan
    crops: dict[str, Volume]
    volumes: dict[str, Volume]


def read_records(folder: Path) -> dict[str, Record]:
    records = (Record(**json.loads(path.read_bytes())) for path in sorted(folder.glob("records/*.json")))
    return {record.series_uid: record for record in records}


def prepare_scan(job: Job, digest: str, spacing_mm: float) -> Prepared:
    marked = job.read()
    rows, crops = [], {}
    for number, nodule in enumerate(marked.nodules, 1):
        name = f"{job.series_uid}_{number}"
        crops[f"{name}_ct"], crops[f"{name}_mask"] = cut_crop(marked.scan.hu, nodule, spacing_mm)
        rows.append(
            {"crop": name, "seriesuid": job.series_uid, "patient_id": job.patient_id}
            | dict(zip(FINDING_COLUMNS, nodule.finding.tolist(), strict=True))
            | {"slice_thickness": marked.slice_thickness_mm, "mask": "outline" if nodule.mask else "ball"}
            | nodule.labels
        )
    record = Record(
        job.patient_id,
        job.series_uid,
        job.subset,
        digest,
        marked.is_all_marked,
        rows,
        marked.excluded.tolist(),
    )
    # An unmarked nodule would be learned as background, so such a scan gives its crops alone.
    return Prepared(
        record, marked, crops, scan_volumes(marked.scan, spacing_mm) if marked.is_all_marked else {}
    )


def write_scan(folder: Path, prepared: Prepared) -> None:
    record, marked = prepared.record, prepared.marked
    own, crops, volumes, slices = record.files(folder)
    for path, content in ((crops, prepared.crops), (volumes, prepared.volumes)):
        if content:
            write_volumes(path, content)
    unions = [nodule.union for nodule in marked.nodules if nodule.union]
    has_boxes = marked.is_all_marked and marked.has_outlines and len(unions) == len(marked.nodules)
    if has_boxes and marked.slice_thickness_mm < THICK_SLICE_MM:
        rng = np.random.default_rng(zlib.crc32(record.series_uid.encode()))
        write_slices(slices, marked.scan.hu, unions, marked.excluded, rng)
    write_text(own, json.dumps(asdict(record)))
