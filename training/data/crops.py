"""The nodule crops of a data folder."""

import csv
import tarfile
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from NoduleCADLib.volume import Point, Volume, as_point

from .cache import cached_volumes, fingerprint

RATINGS = (
    *("subtlety", "internalStructure", "calcification", "sphericity", "margin"),
    *("lobulation", "spiculation", "texture", "malignancy"),
)


@dataclass(frozen=True, eq=False)
class Crop:
    """50 mm around one nodule, at 1 mm and in the standard axes. `mask` marks that nodule alone."""

    name: str
    patient_id: str
    series_uid: str
    centre_lps_mm: Point
    diameter_mm: float
    slice_thickness_mm: float
    annotation_ids: tuple[int, ...]
    # Each reader's rating, by the names in RATINGS.
    ratings: dict[str, tuple[int, ...]]
    hu: Volume
    mask: Volume

    @property
    def is_subsolid(self) -> bool:
        """False where nobody rated the texture."""
        return sum(self.ratings["texture"]) < 4 * len(self.ratings["texture"])


def load_crops(folder: Path, patients: Collection[str]) -> list[Crop]:
    """The crops of these patients, less the flagged ones."""
    with (folder / "index.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["patient_id"] in patients and not row["flags"]]
    volumes: dict[str, Volume] = {}
    # An archive's name is only a hint of where to look first.
    hints = tuple({row["split"] for row in rows})
    for archive in sorted(folder.glob("*.tar.xz"), key=lambda path: (not path.name.startswith(hints), path)):
        if not all(f"{row['crop']}_ct" in volumes for row in rows):
            volumes |= cached_volumes(f"crops {fingerprint(archive)}", partial(_unpack, archive))
    return [
        Crop(
            name=row["crop"],
            patient_id=row["patient_id"],
            series_uid=row["seriesuid"],
            centre_lps_mm=as_point([row[f"coord{axis}"] for axis in "XYZ"]),
            diameter_mm=float(row["diameter_mm"]),
            slice_thickness_mm=float(row["slice_thickness"]),
            annotation_ids=tuple(map(int, row["pylidc_annotation_ids"].split())),
            ratings={name: tuple(map(int, row[name].split())) for name in RATINGS},
            hu=volumes[f"{row['crop']}_ct"],
            mask=volumes[f"{row['crop']}_mask"],
        )
        for row in rows
    ]


def _unpack(archive: Path) -> dict[str, Volume]:
    import SimpleITK as sitk

    from NoduleCADLib.itk import volume_from_image

    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
        volumes = {
            p.stem: volume_from_image(sitk.ReadImage(p)).reoriented() for p in Path(folder).rglob("*.mha")
        }
    return {name: v.with_array(v.array > 0) if name.endswith("_mask") else v for name, v in volumes.items()}
