"""Whole scans."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import NDArray

from NoduleCADLib.errors import InputError
from NoduleCADLib.resample import resample
from NoduleCADLib.scan import Scan
from NoduleCADLib.volume import Volume

from .cache import cached_array, cached_volumes, fingerprint
from .store import map_volumes

# That of the compact networks.
SPACING_MM = 1.0


@dataclass(frozen=True, eq=False)
class WholeScan:
    """A scan in which every nodule is marked. All its arrays are mapped from disk."""

    patient_id: str
    series_uid: str
    # The part that detection searches, in cubic voxels.
    hu: Volume
    # The lungs and their margin, on a grid of its own.
    region: Volume
    # All of it, in the scanner's own voxels.
    native: Volume
    # Changes whenever the arrays do.
    key: str

    def cached(self, name: str, make: Callable[[], NDArray]) -> NDArray:
        """`make()`, kept on disk. `name` must tell all that it depends on besides this scan."""
        return cached_array(f"{self.key} {name}", make)

    def resampled(self, spacing_mm: float) -> "WholeScan":
        key = f"{self.key} at {spacing_mm} mm"
        volumes = cached_volumes(key, lambda: {"hu": resample(self.hu, spacing_mm)})
        return replace(self, key=key, hu=volumes["hu"])


def scan_volumes(scan: Scan, spacing_mm: float) -> dict[str, Volume]:
    """A WholeScan's `hu`, `region` and `native`."""
    from NoduleCADLib.searched import searched_part

    searched = searched_part(scan, spacing_mm, lung_mask=True)
    if searched.region is None:
        raise InputError("No lungs were found")
    return {"hu": searched.hu, "region": searched.region, "native": scan.hu}


def prepared_scan(folder: Path, row: dict[str, str]) -> WholeScan:
    """The scan of one row of volumes/index.csv."""
    volumes = map_volumes(folder / f"{row['seriesuid']}.safetensors")
    return WholeScan(row["patient_id"], row["seriesuid"], key=row["digest"], **volumes)


def dicom_scan(folder: Path) -> WholeScan:
    """The scan in a folder that is named for its patient."""

    def decode() -> dict[str, Volume]:
        from NoduleCADLib.reading import read_scan

        scan = read_scan(folder)
        if scan.series is None:
            raise InputError(f"{folder} holds no DICOM series")
        return {f"{scan.series.uid} {name}": v for name, v in scan_volumes(scan, SPACING_MM).items()}

    key = f"scan {fingerprint(folder)}"
    volumes = cached_volumes(key, decode)
    uid = next(iter(volumes)).split()[0]
    hu, region, native = (volumes[f"{uid} {name}"] for name in ("hu", "region", "native"))
    return WholeScan(folder.name, uid, hu, region, native, key)
