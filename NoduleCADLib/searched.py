"""The part of a scan that the detector reads. Detection and training prepare it in the same way."""

from dataclasses import dataclass

import torch

from .lungs import find_lungs
from .resample import resample
from .scan import Scan
from .volume import Volume, bounding_box

# Keeps the edge of the networks' input away from a nodule at the edge of the region.
_MARGIN_MM = 4.0
_WHOLE_IMAGE_NOTES: tuple[str, ...] = (
    "The whole image was searched, not only the lungs, so marks may lie outside them.",
)


@dataclass(frozen=True, eq=False)
class Searched:
    hu: Volume
    # On a grid of its own; None where the whole image is searched.
    region: Volume | None
    notes: tuple[str, ...]


def searched_part(
    scan: Scan, spacing_mm: float | None, *, lung_mask: bool, device: torch.device | None = None
) -> Searched:
    """In cubic voxels of `spacing_mm`, or without it in the scan's own."""
    hu, region, notes = scan.hu, None, _WHOLE_IMAGE_NOTES
    if lung_mask:
        lungs = find_lungs(scan)
        region, notes = lungs.search_region, lungs.notes
        hu = hu.crop(hu.box_around(region.crop(bounding_box(region.array)).corners_lps_mm(), _MARGIN_MM))
    return Searched(resample(hu, spacing_mm, device) if spacing_mm else hu, region, notes)
