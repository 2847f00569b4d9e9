"""Fetching LIDC-IDRI's CT series from the Imaging Data Commons."""

import argparse
import logging
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import load_reference

# A series lies here until it is whole. Nothing that reads patients' folders looks in it.
_PARTIAL = ".partial"
_SPARE_BYTES = 10**9
_MOST_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Series:
    patient_id: str
    uid: str
    files: int
    size_bytes: int

    def is_whole_in(self, folder: Path) -> bool:
        sizes = [path.stat().st_size for path in folder.glob("[!.]*.dcm")]
        # The index has megabytes as a float.
        return len(sizes) == self.files and abs(sum(sizes) - self.size_bytes) <= 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="gets a folder per patient")
    parser.add_argument("--patients", nargs="+", metavar="ID", help="only these, such as LIDC-IDRI-0001 or 1")
    parser.add_argument(
        "--luna16", type=Path, metavar="DIR", help="only the series of LUNA16's tables in DIR"
    )
    parser.add_argument("--yes", action="store_true", help="start without asking")


def run(arguments: argparse.Namespace) -> None:
    client = _client()
    wanted = _chosen(_listed(client), arguments.patients, arguments.luna16)
    out = arguments.out
    missing = [series for series in wanted if not series.is_whole_in(out / series.patient_id / series.uid)]
    needed = sum(series.size_bytes for series in missing)
    print(f"LIDC-IDRI (CC BY 3.0): {len(wanted)} CT series, {_gb(sum(s.size_bytes for s in wanted))}")
    if not missing:
        print(f"All are in {out}")
        return
    print(f"To fetch into {out}: {len(missing)} series, {_gb(needed)}")
    free = shutil.disk_usage(next(p for p in (out.absolute(), *out.absolute().parents) if p.exists())).free
    if free < needed + _SPARE_BYTES:
        raise InputError(f"{out} has {_gb(free)} free, and needs {_gb(needed + _SPARE_BYTES)}")
    if not arguments.yes and not _agreed():
        raise InputError("Nothing was fetched. Answer y, or give --yes.")

    def transfer(uid: str, folder: Path) -> None:
        client.download_dicom_series(uid, str(folder), show_progress_bar=False, dirTemplate=None)

    _fetch(missing, out, transfer)
    print(f"All {len(wanted)} series are in {out}")


def _client() -> Any:
    try:
        from idc_index import IDCClient
    except ImportError as error:
        raise InputError("This needs idc-index: pip install idc-index") from error
    # It reports success even when files are missing.
    logging.getLogger("idc_index").setLevel(logging.WARNING)
    return IDCClient()


def _listed(client: Any) -> list[Series]:
    """From the index that ships in the package."""
    rows = client.sql_query(
        "SELECT PatientID, SeriesInstanceUID, instanceCount, series_size_MB FROM index "
        "WHERE collection_id = 'lidc_idri' AND Modality = 'CT' ORDER BY 1, 2"
    ).itertuples(index=False)
    return [Series(patient, uid, int(files), round(mb * 1e6)) for patient, uid, files, mb in rows]


def _chosen(every: list[Series], patients: Sequence[str] | None, luna16: Path | None) -> list[Series]:
    if luna16:
        uids = load_reference(luna16).keys()
        if unknown := uids - {series.uid for series in every}:
            raise InputError(f"{luna16} lists the series {min(unknown)}, which LIDC-IDRI does not have")
        every = [series for series in every if series.uid in uids]
    if patients:
        ids = {f"LIDC-IDRI-{int(name):04d}" if name.isdecimal() else name.upper() for name in patients}
        if unknown := ids - {series.patient_id for series in every}:
            raise InputError(f"{'LUNA16' if luna16 else 'LIDC-IDRI'} has no {', '.join(sorted(unknown))}")
        every = [series for series in every if series.patient_id in ids]
    return every


def _agreed() -> bool:
    print("Go on? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _fetch(missing: Sequence[Series], out: Path, transfer: Callable[[str, Path], None]) -> None:
    fetched = in_a_row = 0
    with tqdm(total=sum(s.size_bytes for s in missing), unit="B", unit_scale=True, disable=None) as bar:
        for series in missing:
            draft, home = out / _PARTIAL / series.uid, out / series.patient_id / series.uid
            # What a broken transfer left may have the right size and still have holes.
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            transfer(series.uid, draft)
            if series.is_whole_in(draft):
                home.parent.mkdir(exist_ok=True)
                shutil.rmtree(home, ignore_errors=True)
                draft.rename(home)
                fetched, in_a_row = fetched + 1, 0
            else:
                shutil.rmtree(draft)
                tqdm.write(f"{series.patient_id}: series {series.uid} did not arrive whole", sys.stderr)
                in_a_row += 1
                if in_a_row == _MOST_FAILURES_IN_A_ROW:
                    break
            bar.update(series.size_bytes)
    if fetched < len(missing):
        raise InputError(
            f"{len(missing) - fetched} series are still missing. Check the connection, and run this again."
        )
    shutil.rmtree(out / _PARTIAL)


def _gb(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.2f} GB"
