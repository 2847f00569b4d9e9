"""What the engine says about one outlined nodule."""

from dataclasses import dataclass
from typing import Literal

from ..volume import Point

# Each attribute's classes, in the order in which they are shown.
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "diameter": ("up_to_10_mm", "10_to_20_mm", "over_20_mm"),
    "consistency": ("solid", "part_solid", "ground_glass"),
    "margin": ("sharp", "poorly_defined"),
    "spiculation": ("absent", "present"),
    "lobulation": ("absent", "present"),
    "calcification": ("absent", "present"),
    "sphericity": ("round", "elongated"),
    "subtlety": ("obvious", "subtle"),
}
# What EDICNet's own HSCNN says besides, if it rated the nodule. The classes are in the paper's coding.
EDICNET_ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "edicnet_diameter": ATTRIBUTES["diameter"],
    "edicnet_consistency": ("subsolid", "solid"),
    "edicnet_margin": ("smooth", "not_smooth"),
}


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """Taken on the CT at its own resolution. Both axes lie in the axial slice `slice_number`."""

    long_axis_mm: float
    short_axis_mm: float
    long_axis_ends_lps_mm: tuple[Point, Point]
    short_axis_ends_lps_mm: tuple[Point, Point]
    mean_diameter_mm: float
    # Voxels at the blurred edge count in part, so this is less than the mask's own volume.
    volume_mm3: float
    mean_hu: float
    # Mean diameter of the solid part; 0 where there is none.
    solid_diameter_mm: float
    # None where the image shows too little of the chest to tell.
    side: Literal["left", "right"] | None
    # DICOM's instance number, or for a volume file the slice's place counted from 1.
    slice_number: int


@dataclass(frozen=True, kw_only=True)
class Rating:
    malignancy: float
    # Attribute -> class -> probability, with the names of ATTRIBUTES.
    attributes: dict[str, dict[str, float]]
    # Attribute -> how far it moves `malignancy` from a typical nodule's, from -1 to 1. Empty if unknown.
    explanation: dict[str, float]
    # Whether `malignancy` was learned from a lab's own labels, and not from LIDC-IDRI's readers.
    own_labels: bool = False
