"""A data folder, with the split that says who is fitted and who is measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import Reference, load_reference

from .crops import Crop, load_crops
from .scans import WholeScan, dicom_scan, prepared_scan
from .tables import read_index, read_split


@dataclass(frozen=True, eq=False)
class Dataset:
    folder: Path
    # Folders that hold a DICOM folder per patient, named by patient id.
    more_scans: tuple[Path, ...]
    # Patient id -> "train", "val", or anything else for one who is left alone.
    split: Mapping[str, str]

    @classmethod
    def open(cls, folder: Path, scans: Sequence[Path] = (), split: Path | None = None) -> Self:
        """`split` is a table to use in place of the folder's split.csv."""
        if not (folder / "crops/index.csv").is_file():
            raise InputError(f"{folder} is not a data folder: it has no crops/index.csv")
        for parent in scans:
            if not parent.is_dir():
                raise InputError(f"There is no folder of scans at {parent}")
        return cls(folder, tuple(scans), MappingProxyType(read_split(split or folder / "split.csv")))

    def with_split(self, split: Mapping[str, str]) -> Self:
        return replace(self, split=MappingProxyType(dict(split)))

    def patients(self, split: str) -> set[str]:
        return {patient for patient, own in self.split.items() if own == split}

    @cached_property
    def reference(self) -> Reference:
        """The truth in LUNA16's form, for every series in which all nodules are marked."""
        return load_reference(self.folder / "luna16")

    @cached_property
    def marked(self) -> dict[str, NDArray[np.float64]]:
        """For each series, rows of x, y, z and diameter in mm (-1 if unknown) of all that was marked."""
        return {uid: np.concatenate([truth.nodules, truth.excluded]) for uid, truth in self.reference.items()}

    def crops(self, split: str) -> list[Crop]:
        """The nodules of this split's patients, less the flagged ones."""
        return load_crops(self.folder / "crops", self.patients(split))

    def scans(self, split: str) -> list[WholeScan]:
        """Only those in the reference: in any other, nodules would pass for background."""
        scans = [prepared_scan(self.folder / "volumes", row) for row in self._prepared(split)]
        done = {scan.patient_id for scan in scans}
        scans += [dicom_scan(folder) for folder in self.patient_folders(split) if folder.name not in done]
        return [scan for scan in scans if scan.series_uid in self.reference]

    def slice_files(self, split: str) -> list[Path]:
        """What `prepare` kept of this split's scans for the 2D detector."""
        names = (
            f"slices/{row['patient_id']}/{row['seriesuid']}.safetensors" for row in self._prepared(split)
        )
        return [self.folder / name for name in names if (self.folder / name).is_file()]

    def _prepared(self, split: str) -> list[dict[str, str]]:
        index, patients = self.folder / "volumes/index.csv", self.patients(split)
        return [row for row in read_index(index) if row["patient_id"] in patients] if index.is_file() else []

    def patient_folders(self, split: str) -> list[Path]:
        """The DICOM folders that are named for a patient of this split."""
        patients, parents = self.patients(split), (*self.more_scans, self.folder / "scans")
        found = {p.name: p for parent in parents for p in parent.glob("*") if p.name in patients}
        return sorted(found.values(), key=lambda folder: folder.name)
