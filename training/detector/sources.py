"""The volumes that the detector learns from. Labels are made on demand, so that any number of scans fit."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from NoduleCADLib.clusters import true_voxels
from NoduleCADLib.evaluation.reference import UNSIZED_DIAMETER_MM
from NoduleCADLib.volume import Volume

from ..data.crops import Crop
from ..data.scans import WholeScan

# Labels are signed so that they interpolate: the size is the voxel's weight, and beyond a volume it is 0.
NODULE, UNKNOWN, BACKGROUND = 1, 0, -1
_DENSE_HU = -650
_SPOTS_PER_SCAN, _SPOTS_PER_CROP, _AIR_SPOTS = 100_000, 300, 5000


@dataclass(frozen=True, eq=False)
class CropSource:
    crop: Crop
    # A row x, y, z, diameter for everything that a reader marked in the crop's scan.
    marked: NDArray[np.float64]
    # False marks count everywhere.
    region = None

    @property
    def hu(self) -> Volume:
        return self.crop.hu

    def labels(self, around_lps_mm: ArrayLike, radius_mm: float) -> Volume:
        return self.hu.with_array(self.label)

    @cached_property
    def spots(self) -> NDArray[np.int16]:
        """(n, 3) indices of dense background, where false marks arise."""
        background = self.label == BACKGROUND
        dense = (self.hu.array > _DENSE_HU) & _near_air(self.hu.array) & background
        usable = next(mask for mask in (dense, background, self.label != NODULE) if mask.any())
        return _some(usable, _SPOTS_PER_CROP)

    @cached_property
    def label(self) -> NDArray[np.int8]:
        crop = self.crop
        others = self.marked[np.linalg.norm(self.marked[:, :3] - crop.centre_lps_mm, axis=1) > 1e-3]
        label = _background(crop.hu, others)
        # At a crop's faces, a vessel that is cut off and mirrored looks like a nodule.
        label[np.pad(np.zeros(np.array(label.shape) - 6, bool), 3, constant_values=True)] = UNKNOWN
        # Readers disagree about the rim. Leaving it out spends the network on finding nodules, not tracing.
        rim = ndimage.binary_dilation(crop.mask.array, iterations=1 if crop.diameter_mm < 8 else 2)
        label[rim] = UNKNOWN
        label[crop.mask.array] = NODULE
        return label


@dataclass(frozen=True, eq=False)
class ScanSource:
    """Background only: a whole scan's nodules are learned from their crops, which have masks."""

    scan: WholeScan
    marked: NDArray[np.float64]

    @property
    def hu(self) -> Volume:
        return self.scan.hu

    @property
    def region(self) -> Volume:
        """Where false marks count."""
        return self.scan.region

    def labels(self, around_lps_mm: ArrayLike, radius_mm: float) -> Volume:
        """Those of at least this much of the scan."""
        part = self.hu.crop(self.hu.box_around(around_lps_mm, radius_mm))
        return part.with_array(_background(part, self.marked))

    @cached_property
    def spots(self) -> NDArray[np.int16]:
        digest = hashlib.sha256(self.marked.tobytes()).hexdigest()
        return self.scan.cached(f"spots {_SPOTS_PER_SCAN} {_DENSE_HU} {digest}", self._find_spots)

    @cached_property
    def air_spots(self) -> NDArray[np.int16]:
        """(n, 3) indices in the lungs' air, or `spots` where there is none."""
        air = self.hu.array <= _DENSE_HU
        spots = _some(air, _AIR_SPOTS) if air.any() else self.spots
        inside = self.region.values_at(self.hu.to_lps(spots))
        return spots[inside] if inside.any() else spots

    def _find_spots(self) -> NDArray[np.int16]:
        dense = (self.hu.array > _DENSE_HU) & (_background(self.hu, self.marked) == BACKGROUND)
        # Mostly what lies in or on the lung; the rest is chest wall and mediastinum.
        spots = np.concatenate(
            [_some(dense & _near_air(self.hu.array), _SPOTS_PER_SCAN), _some(dense, _SPOTS_PER_SCAN // 2)]
        )
        return spots[self.region.values_at(self.hu.to_lps(spots)) | (np.arange(len(spots)) % 10 == 0)]


Source = CropSource | ScanSource


def _background(hu: Volume, marked: NDArray[np.float64]) -> NDArray[np.int8]:
    label = np.full(hu.array.shape, BACKGROUND, np.int8)
    # Nodules are not spheres: larger ones reach well past the radius of their volume.
    radii_mm = np.maximum(0.65 * marked[:, 3] + 1, UNSIZED_DIAMETER_MM / 2)
    index, reach = hu.to_index(marked[:, :3]), radii_mm[:, None] / hu.spacing_mm
    near = ((index > -reach) & (index < label.shape + reach)).all(1)
    for centre, radius_mm in zip(marked[near, :3], radii_mm[near], strict=True):
        box = hu.box_around(centre, radius_mm)
        points = hu.to_lps(np.moveaxis(np.mgrid[box], 0, -1))
        label[box][np.linalg.norm(points - centre, axis=-1) < radius_mm] = UNKNOWN
    return label


def _near_air(hu: NDArray) -> NDArray[np.bool_]:
    return ndimage.maximum_filter(hu < _DENSE_HU, 5)


def _some(mask: NDArray[np.bool_], count: int) -> NDArray[np.int16]:
    voxels = true_voxels(mask)
    return voxels[np.random.default_rng(0).integers(len(voxels), size=count)].astype(np.int16)
