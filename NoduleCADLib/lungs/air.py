"""Telling lung from the other air in a scan: the room, the table, the windpipe and the gut."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..volume import Box, bounding_box
from .grid import IN_PLANE, STEP_MM, VOXEL_ML, Mask, dilated, eroded, label_in_plane, with_labels

AERATED_BELOW_HU = -350
_GAS_BELOW_HU = -930
# The foam of a table reaches -895.
_FOAM_BELOW_HU = -880
_ROOM_BELOW_HU = -955
# Of four directions within a slice, the room faces the body in one or two, and lung in all unless it is cut.
_CLOSED_WALLS = 2.8
# A field narrower than the first is a crop, with no room or table in it. One narrower than the second is
# aimed at the heart or at one lung, and cuts the lungs wide open.
CROP_WIDTH_MM = 120.0
_TARGETED_WIDTH_MM = 260.0
_FAINT_VESSEL_HU = -720
# Real lungs have over 0.002.
_LEAST_VESSEL_SHARE = 0.001
_LEAST_CORE_ML = 2.0
_AIRWAY_AREA_MM2 = 900.0
_AIRWAY_LENGTH_MM = 35.0


@dataclass(frozen=True, eq=False)
class _Part:
    """The core of one connected body of air."""

    box: Box
    core: Mask
    volume_ml: float
    median_hu: float
    vessel_share: float
    walls: float

    @property
    def is_dense_and_walled(self) -> bool:
        return self.median_hu > _GAS_BELOW_HU and self.walls > _CLOSED_WALLS

    def is_lung(self, slices: int, open_above_hu: float) -> bool:
        if self.is_dense_and_walled:
            # Food and stool are like this too. Only at an end of the scan may lung be as small as they are.
            is_base = self.box[0].stop == slices and self.volume_ml > 15
            is_apex = self.box[0].start == 0 and self.volume_ml > 30 and self.median_hu < -750
            return self.volume_ml > 100 or is_base or is_apex
        if self.walls > _CLOSED_WALLS:
            # Severe emphysema, as against the stomach or the colon.
            return self.volume_ml > 250 and self.vessel_share > _LEAST_VESSEL_SHARE / 3
        return self.is_laid_open(open_above_hu) and self.volume_ml > 30

    def is_laid_open(self, open_above_hu: float) -> bool:
        """Lung that the field of view has cut, as against the table."""
        has_vessels = self.vessel_share > _LEAST_VESSEL_SHARE
        return self.walls <= _CLOSED_WALLS and self.median_hu > open_above_hu and has_vessels

    def is_more_lung(self, beside_lung: Mask, cut_ends: list[int]) -> bool:
        """Lung that a tumour or an infiltrate has parted from the rest, or an end of the scan has."""
        if any(self.box[0].start <= end < self.box[0].stop for end in cut_ends):
            has_vessels = self.vessel_share > _LEAST_VESSEL_SHARE / 3
            return self.is_dense_and_walled or (self.walls > _CLOSED_WALLS and has_vessels)
        return self.is_dense_and_walled and bool((beside_lung[self.box] & self.core).any())


def unseen(hu: NDArray[np.int16]) -> Mask:
    """The edge of the field of view and the padding beyond it."""
    never_changes = (hu.max(0) == hu.min(0)) & (hu[0] <= -990)
    beyond = _walls_around((hu > -1024) & ~never_changes) < 4
    # A step more, where padding and body were averaged into something like lung.
    return dilated(beyond, 1, IN_PLANE)


def aerated_lung(hu: NDArray[np.int16], edge: Mask) -> Mask:
    """The air of the lungs, without their larger vessels. It is empty if there are none in view."""
    tissue = hu >= AERATED_BELOW_HU
    # Thick tissue only: the table's shell and the blankets are no chest wall.
    walls = _walls_around(eroded(tissue, 1, IN_PLANE))
    if hu.shape[2] * STEP_MM < CROP_WIDTH_MM:
        walls[...] = 4
    field_mm = max(np.count_nonzero(~edge.all((0, axis))) for axis in IN_PLANE) * STEP_MM
    open_above_hu = _ROOM_BELOW_HU if field_mm < _TARGETED_WIDTH_MM else _FOAM_BELOW_HU

    # Slice by slice at first, since in 3D the lungs join the room through the mouth.
    labels, count = label_in_plane(~tissue & ~edge)
    areas_mm2, mean_hu, mean_walls = _measure_patches(labels, count, hu, walls)
    is_inside = (mean_walls >= _CLOSED_WALLS) | (mean_hu > open_above_hu)
    air = with_labels(labels, count, is_inside)
    narrow = with_labels(labels, count, is_inside & (areas_mm2 < _AIRWAY_AREA_MM2) & (mean_hu < -750))
    air &= ~_airways(hu, narrow)

    faint = hu > _FAINT_VESSEL_HU
    vessels = _specks(tissue, air) | _specks(faint, air & ~faint)
    air |= vessels
    cores = _lung_cores(hu, air, vessels, walls, open_above_hu)
    air &= ~_bowel(hu, cores)
    lung = dilated(cores & air, 8, within=air)
    if (dilated(lung, 1, IN_PLANE) & edge).any():
        _follow_through_slices(lung, labels, ~is_inside, areas_mm2)
    return lung


def _walls_around(solid: Mask) -> NDArray[np.uint8]:
    """In how many of the four directions within its slice each voxel faces something solid."""
    walls = np.zeros(solid.shape, np.uint8)
    for axis in IN_PLANE:
        size = solid.shape[axis]
        index = np.arange(size, dtype=np.int16).reshape((-1, 1) if axis == 1 else -1)
        any_solid = solid.any(axis, keepdims=True)
        for order, view in ((index, solid), (index[::-1].copy(), np.flip(solid, axis))):
            walls += order > np.where(any_solid, view.argmax(axis, keepdims=True), size).astype(np.int16)
    return walls


def _measure_patches(labels: NDArray[np.int32], count: int, *values: NDArray) -> tuple[NDArray, ...]:
    """The area of each patch and its mean of each volume, from every third row. Unsampled slivers get 0."""
    own = labels[:, ::3].ravel().astype(np.intp)
    sizes = np.bincount(own, minlength=count + 1)
    means = (np.bincount(own, volume[:, ::3].ravel(), count + 1) / np.maximum(sizes, 1) for volume in values)
    return 3 * sizes * STEP_MM**2, *means


def _airways(hu: NDArray[np.int16], narrow: Mask) -> Mask:
    """Long narrow runs of gas: the windpipe, and the gullet when it is open."""
    airways = np.zeros_like(narrow)
    least_slices = _AIRWAY_LENGTH_MM / STEP_MM
    for box, run in _connected(narrow, least_slices):
        if len(run) >= least_slices and np.percentile(hu[box][run], 25) < -900:
            airways[box] |= run
    return airways


def _specks(tissue: Mask, air: Mask) -> Mask:
    """Tissue with air on all four sides in its slice, as a small vessel has."""
    specks = np.zeros_like(tissue)
    around = air[:, :-2, 1:-1] & air[:, 2:, 1:-1] & air[:, 1:-1, :-2] & air[:, 1:-1, 2:]
    specks[:, 1:-1, 1:-1] = tissue[:, 1:-1, 1:-1] & around
    return specks


def _lung_cores(
    hu: NDArray[np.int16], air: Mask, vessels: Mask, walls: NDArray[np.uint8], open_above_hu: float
) -> Mask:
    """Parts are judged by their cores, so that a thin contact with the stomach or the table joins nothing."""
    parts = [
        _Part(
            box,
            core,
            volume_ml=float(np.count_nonzero(core) * VOXEL_ML),
            median_hu=float(np.median(hu[box][core][::7])),
            vessel_share=float(vessels[box][core].mean()),
            walls=float(walls[box][core].mean()),
        )
        for box, core in _connected(eroded(air), _LEAST_CORE_ML / VOXEL_ML)
    ]
    cores = np.zeros_like(air)
    for part in parts:
        if part.is_lung(len(air), open_above_hu):
            cores[part.box] |= part.core
    if not cores.any():
        return cores
    # Once there is lung, less evidence is needed for more.
    beside = dilated(cores, 6)
    cut_ends = [end for end in (0, len(air) - 1) if cores[end].any()]
    for part in parts:
        if part.is_more_lung(beside, cut_ends) or part.is_laid_open(open_above_hu):
            cores[part.box] |= part.core
    return cores


def _bowel(hu: NDArray[np.int16], cores: Mask) -> Mask:
    """Gas that hangs below the lungs, and that a thin diaphragm has let join them."""
    lung, gas = np.zeros((2, *cores.shape), bool)
    parts = sorted(_connected(eroded(cores), _LEAST_CORE_ML / VOXEL_ML), key=lambda part: -part[1].sum())
    base = len(cores)
    for box, core in parts:
        # Unlike bowel, a bulla lies beside lung, and an emphysematous lobe is large.
        is_below = (box[0].start + box[0].stop) / 2 < base < len(cores)
        if is_below and core.sum() * VOXEL_ML < 100 and np.median(hu[box][core]) < _ROOM_BELOW_HU:
            gas[box] |= core
        else:
            lung[box] |= core
            base = min(base, box[0].start)
    if not gas.any():
        return gas
    beside_lung = dilated(lung, 3, within=cores)
    return dilated(dilated(gas, 40, within=cores & ~beside_lung)) & ~beside_lung


def _follow_through_slices(
    lung: Mask, labels: NDArray[np.int32], is_doubtful: Mask, areas_mm2: NDArray
) -> None:
    """Add each patch of doubtful air that lies largely against the lung of the next slice."""
    for view, patches in ((lung, labels), (lung[::-1], labels[::-1])):
        for before, here, own in zip(view[:-1], view[1:], patches[1:], strict=True):
            touched, counts = np.unique(own[before], return_counts=True)
            joined = (touched > 0) & is_doubtful[touched] & (counts * STEP_MM**2 > areas_mm2[touched] / 2)
            here |= np.isin(own, touched[joined])


def _connected(mask: Mask, least_voxels: float) -> Iterator[tuple[Box, Mask]]:
    if not mask.any():
        return
    outer = bounding_box(mask)
    labels, _ = ndimage.label(mask[outer])
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if labels[box].size >= least_voxels:
            part = labels[box] == number
            if np.count_nonzero(part) >= least_voxels:
                yield (
                    tuple(
                        slice(o.start + s.start, o.start + s.stop) for o, s in zip(outer, box, strict=True)
                    ),
                    part,
                )
