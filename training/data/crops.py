"""The nodule crops of a data folder."""

import tarfile
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from NoduleCADLib.errors import InputError
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.volume import Point, Volume, as_point

from .cache import cached_volumes, fingerprint
from .store import map_volumes
from .tables import read_index

RATINGS = (
    *("subtlety", "internalStructure", "calcification", "sphericity", "margin"),
    *("lobulation", "spiculation", "texture", "malignancy"),
)


@dataclass(frozen=True, eq=False)
class Crop:
    """50 mm or more around one nodule, in cubic voxels and the standard axes. `mask` marks it alone."""

    name: str
    patient_id: str
    series_uid: str
    centre_lps_mm: Point
    diameter_mm: float
    slice_thickness_mm: float
    annotation_ids: tuple[int, ...]
    # Each reader's rating, by the names in RATINGS. Empty outside LIDC-IDRI.
    ratings: dict[str, tuple[int, ...]]
    # A lab's labels, by those of the HSCNN's QUESTIONS that it answered.
    answers: dict[str, bool]
    # False where the mask is only a ball of the nodule's diameter.
    is_outlined: bool
    hu: Volume
    mask: Volume

    @property
    def is_subsolid(self) -> bool:
        """False where nobody rated the texture."""
        texture = self.ratings["texture"]
        return self.answers.get("subsolid", sum(texture) < 4 * len(texture))


def load_crops(folder: Path, patients: Collection[str]) -> list[Crop]:
    """The crops of these patients, less the flagged ones."""
    rows = [
        row for row in read_index(folder / "index.csv") if row["patient_id"] in patients and not row["flags"]
    ]
    volumes = _volumes(folder, rows)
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
            answers={name: row[name] == "yes" for name in QUESTIONS if row.get(name)},
            is_outlined=row.get("mask") != "ball",
            hu=volumes[f"{row['crop']}_ct"],
            mask=volumes[f"{row['crop']}_mask"],
        )
        for row in rows
    ]


def _volumes(folder: Path, rows: list[dict[str, str]]) -> dict[str, Volume]:
    """From the file that `prepare` writes for each series, or else from archives of .mha files."""
    volumes: dict[str, Volume] = {}
    for uid in {row["seriesuid"] for row in rows}:
        if (path := folder / f"{uid}.safetensors").is_file():
            volumes |= map_volumes(path)

    def missing() -> list[str]:
        return [
            row["crop"] for row in rows if not {f"{row['crop']}_ct", f"{row['crop']}_mask"} <= volumes.keys()
        ]

    # An archive's name is only a hint of where to look first.
    hints = tuple({row.get("split", "") for row in rows})
    for archive in sorted(folder.glob("*.tar.xz"), key=lambda path: (not path.name.startswith(hints), path)):
        if missing():
            volumes |= cached_volumes(f"crops {fingerprint(archive)}", partial(_unpack, archive))
    if missing():
        raise InputError(
            f"{folder / 'index.csv'} lists the crop {missing()[0]}, which is in no file beside it"
        )
    return volumes


def _unpack(archive: Path) -> dict[str, Volume]:
    import SimpleITK as sitk

    from NoduleCADLib.itk import volume_from_image

    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as tar:
        # By bare name, so that nothing lands outside the folder. Python has `filter` only from 3.11.4.
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                Path(folder, Path(member.name).name).write_bytes(content.read())
        volumes = {
            p.stem: volume_from_image(sitk.ReadImage(p)).reoriented() for p in Path(folder).rglob("*.mha")
        }
    return {name: v.with_array(v.array > 0) if name.endswith("_mask") else v for name, v in volumes.items()}
