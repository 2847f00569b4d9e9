"""Training cubes: real nodules, nodules moved into other lungs, and background."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from torch import Tensor

from NoduleCADLib.clusters import true_voxels
from NoduleCADLib.resample import normalise
from NoduleCADLib.search import SHRINKING
from NoduleCADLib.volume import Box, bounding_box

from ..data.sampling import Pose, cut_patch, random_pose, simulate_scanner
from .sources import BACKGROUND, NODULE, CropSource, ScanSource, Source

# Share of a batch for each kind of cube, as kinds repeated in a list of 16.
_KINDS = ["nodule"] * 6 + ["moved"] * 2 + ["shrunken", "crop margin"] + ["scan"] * 2 + ["mined"] * 4
_SUBSOLID_WEIGHT = 2.0
_LUNG_HU, _TISSUE_HU = -830.0, (0.0, 80.0)
_STRETCH, _MASS_ZOOM = 0.1, (1.0, 2.0)
_WHOLE = (slice(None),) * 3


@dataclass(frozen=True, eq=False)
class Batch:
    ct: Tensor
    # Signed as in `sources`.
    label: Tensor
    # The index in every cube of what it was cut around.
    anchor: NDArray[np.intp]


class Sampler:
    def __init__(
        self, crops: list[CropSource], scans: list[ScanSource], *, spacing_mm: float, synthetic: bool
    ) -> None:
        """Without `synthetic`, cubes are only flipped, turned and zoomed."""
        self.crops, self.scans, self.spacing_mm, self.synthetic = crops, scans, spacing_mm, synthetic
        # Mined spots refer to a source by its place here.
        self.sources: list[Source] = [*crops, *scans]
        self._shrunken: dict[tuple[ScanSource, int], ScanSource] = {}
        self._diameters_mm = np.array([source.crop.diameter_mm for source in crops])
        self._weights = np.array([_SUBSOLID_WEIGHT if source.crop.is_subsolid else 1 for source in crops])

    def draw(
        self,
        count: int,
        size: int,
        mined: dict[str, Tensor],
        rng: np.random.Generator,
        *,
        masses: bool = False,
    ) -> Batch:
        """With `masses`, most nodules are the larger ones, and are enlarged."""
        anchor = size // 2 + rng.integers(-6, 7, 3)
        weights = self._weights * (1 + 3 * mined["missed"].numpy() if mined else 1)
        cubes = []
        for place in (np.arange(count) + rng.random()) * len(_KINDS) / count:
            kind, as_mass = _KINDS[int(place)], masses and rng.random() < 0.7
            # Large nodules are few and vary the most, and missing one costs the most.
            power = 2 if as_mass or kind == "shrunken" else 0.7
            chances = weights * self._diameters_mm.clip(7, 20) ** power
            nodule = int(rng.choice(len(chances), p=chances / chances.sum()))
            if kind == "nodule" or (kind in ("moved", "shrunken") and not self.synthetic):
                source, pose = self.crops[nodule], self._pose_for(nodule, as_mass, rng)
                box = _cut_short(source, rng) if self.synthetic else _WHOLE
                hu, label = self._cut(source, self._point_in(nodule, rng), size, pose, anchor, box)
            elif kind == "shrunken" and self.scans:
                hu, label = self._cut_shrunken(nodule, size, anchor, rng)
            else:
                # Enlarged as the masses are, or blur alone would give them away.
                pose = self._pose(_MASS_ZOOM if as_mass else (0.8, 1.25), rng)
                hu, label = self._cut(*self._background(kind, mined, rng), size, pose, anchor)
                if kind == "moved":
                    hu, label = self._move_in(nodule, hu, label, anchor, rng)
            cubes.append((simulate_scanner(hu, rng) if self.synthetic else hu, label))
        hu, label = (torch.stack(part) for part in zip(*cubes, strict=True))
        if self.synthetic and rng.random() < 0.2:
            # Lying the patient another way gives vessels, and thick slices, directions that the data lacks.
            order = rng.permutation(3)
            hu, label, anchor = hu.permute(0, *order + 1), label.permute(0, *order + 1), anchor[order]
        return Batch(normalise(hu).contiguous(), label, anchor)

    def _pose_for(self, nodule: int, as_mass: bool, rng: np.random.Generator) -> Pose:
        # No nodule is shrunk to a size at which the readers would not have marked it.
        least = min(1.0, max(0.75, 4.5 / self._diameters_mm[nodule]))
        return self._pose(_MASS_ZOOM if as_mass else (least, 1.3), rng)

    def _pose(self, zoom_range: tuple[float, float], rng: np.random.Generator) -> Pose:
        return random_pose(rng, zoom_range, _STRETCH, warped=self.synthetic)

    def _point_in(self, nodule: int, rng: np.random.Generator) -> NDArray[np.float64]:
        voxels = true_voxels(self.crops[nodule].crop.mask.array)
        return np.rint(0.4 * voxels.mean(0) + 0.6 * rng.choice(voxels))

    def _background(
        self, kind: str, mined: dict[str, Tensor], rng: np.random.Generator
    ) -> tuple[Source, ArrayLike]:
        if kind == "mined" and mined and len(mined["spots"]):
            source, *spot = mined["spots"][torch.multinomial(mined["weights"], 1)[0]].tolist()
            return self.sources[source], spot + rng.integers(-1, 2, 3)
        from_scan = self.scans and kind != "crop margin" and (kind == "scan" or rng.random() < 0.6)
        among = self.scans if from_scan else self.crops
        chosen = among[rng.integers(len(among))]
        return chosen, rng.choice(chosen.spots) + (rng.integers(-4, 5, 3) if kind == "moved" else 0)

    def _cut_shrunken(
        self, nodule: int, size: int, anchor: NDArray[np.intp], rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """A scan as the search for masses sees it, where the heart and the gut are of a nodule's size.

        Half get a nodule that is not shrunk, and so stands for a mass.
        """
        source = self.scans[rng.integers(len(self.scans))]
        for factor in SHRINKING[: rng.integers(len(SHRINKING)) + 1]:
            if (source, factor) not in self._shrunken:
                scan = source.scan.resampled(factor * self.spacing_mm)
                self._shrunken[source, factor] = replace(source, scan=scan)
            source = self._shrunken[source, factor]
        pose, with_mass = self._pose((0.8, 1.25), rng), rng.random() < 0.5
        centre = rng.choice(source.air_spots if with_mass else source.spots)
        hu, label = self._cut(source, centre, size, _zoomed(pose, 1 / factor), anchor)
        if not with_mass:
            return hu, label
        # A shrunken mass has a sharper edge than a nodule, and must not be known by that.
        return self._move_in(nodule, hu, label, anchor, rng, solid=rng.random() < 0.6)

    def _move_in(
        self,
        nodule: int,
        hu: Tensor,
        label: Tensor,
        anchor: NDArray[np.intp],
        rng: np.random.Generator,
        *,
        solid: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """Blend a nodule in beside whatever is there. The cube stays as it is if there is too little air.

        A `solid` one is its outline filled with soft tissue.
        """
        source, size = self.crops[nodule], len(hu)
        centre, pose = self._point_in(nodule, rng), self._pose_for(nodule, False, rng)
        moved_hu, _ = self._cut(source, centre, size, pose, anchor)
        pose = self._at_spacing(pose, source)
        mask = cut_patch(source.crop.mask.array, centre, size, pose, anchor=anchor, mirror=False)
        inside = mask > 0.5
        if not inside.any() or (hu[inside] < -600).float().mean() < 0.6:
            return hu, label
        if solid:
            moved_hu = torch.lerp(hu, rng.uniform(*_TISSUE_HU) + 10 * torch.randn_like(hu), mask)
        elif inside.sum() > 200 and moved_hu[inside].mean() > -400 and rng.random() < 0.35:
            # Fading a solid nodule makes a subsolid one, of which there are few.
            moved_hu = _LUNG_HU + (moved_hu - _LUNG_HU) * rng.uniform(0.3, 0.7)
        near = torch.from_numpy(ndimage.gaussian_filter(mask.numpy(), 1.0, radius=2))
        hu = torch.lerp(hu, torch.maximum(hu, moved_hu), (3 * near).clamp_(max=1))
        label = torch.where((near > 0.1) & (label < 0), 0, label)
        return hu, torch.where(inside, NODULE, label).clamp_(min=BACKGROUND)

    def _cut(
        self, source: Source, centre: ArrayLike, size: int, pose: Pose, anchor: ArrayLike, box: Box = _WHOLE
    ) -> tuple[Tensor, Tensor]:
        """The cube in HU, and its labels. Only a crop takes a `box`, beyond which it is mirrored."""
        point, hu, pose = source.hu.to_lps(centre), source.hu.crop(box), self._at_spacing(pose, source)
        # The anchor is off centre, and the cube may be turned corner first.
        labels = source.labels(point, 1.1 * size * hu.spacing_mm[0] / min(pose.zoom)).crop(box)
        return (
            cut_patch(hu.array, hu.to_index(point), size, pose, anchor=anchor, mirror=True),
            cut_patch(labels.array, labels.to_index(point), size, pose, anchor=anchor, mirror=False),
        )

    def _at_spacing(self, pose: Pose, source: Source) -> Pose:
        return _zoomed(pose, source.hu.spacing_mm / self.spacing_mm)


def _zoomed(pose: Pose, factor: ArrayLike) -> Pose:
    a, b, c = np.multiply(pose.zoom, factor).tolist()
    return replace(pose, zoom=(a, b, c))


def _cut_short(source: CropSource, rng: np.random.Generator) -> Box:
    """A box with some faces brought near the nodule.

    A crop's false marks lie near its faces, where it is mirrored. The network must not know them by that.
    """
    box = []
    for span in bounding_box(source.crop.mask.array):
        gap, chance = int(rng.integers(4, 12)), rng.random()
        start = max(0, span.start - gap) if chance < 0.15 else None
        box.append(slice(start, span.stop + gap if chance > 0.85 else None))
    return tuple(box)
