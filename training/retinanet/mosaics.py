"""Images pieced together from tiles of crops and scans, so that each holds many nodules and many patients."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from NoduleCADLib.evaluation.reference import radii_mm
from NoduleCADLib.networks.retinanet import RetinaNetConfig, windowed
from NoduleCADLib.patches import values_on
from NoduleCADLib.volume import Volume

from ..data.crops import Crop
from ..data.sampling import simulate_scanner
from ..data.scans import SPACING_MM, WholeScan
from ..data.slices import box_of, is_large
from .task import Example

# A tile's width, unless it is one of the wider ones that keep the seams from lying at one distance.
_TILE_MM, _WIDE_TILE_MM, _WIDE_SHARE = 40.0, 52.0, 0.25
# A crop is scaled as if its slices were this wide.
TYPICAL_FIELD_MM = 360.0
_NODULE_SHARE, _SCAN_SHARE = 0.4, 0.4
_AXIAL_SHARE = 0.7
_OFF_CENTRE_MM = 10.0
# Of the tiles from whole scans: those on a vessel or the pleura, then those anywhere in the lungs.
_DENSE_SHARE, _LUNG_SHARE, _DENSE_HU = 0.5, 0.25, -400
# Holds a wide tile at any angle.
_WINDOW_MM = 84.0
_GRAFTS, _GRAFT_RIM_PIXELS = 8, 2
_LUNG_HU = -600


def large_slices(mask: Volume) -> list[int]:
    """The places along a crop's first axis at which its nodule is wide enough to count."""
    places = np.flatnonzero(mask.array.any((1, 2))).tolist()
    return [at for at in places if is_large(box_of(mask.array[at]), mask.spacing_mm[1:])]


def on_marked(section: Volume, marked: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The pixels of a one-slice volume that may lie on any of these rows of x, y, z and diameter."""
    found = np.zeros(section.array.shape[1:], bool)
    # Nodules are not spheres, and reach past the radius of their volume.
    radii = 1.3 * radii_mm(marked)
    depth, y, x = (section.to_index(marked[:, :3]) * section.spacing_mm).T
    rows, columns = (np.arange(section.array.shape[axis]) * section.spacing_mm[axis] for axis in (1, 2))
    for i in np.flatnonzero(np.abs(depth) < radii):
        found |= (rows[:, None] - y[i]) ** 2 + (columns - x[i]) ** 2 < radii[i] ** 2 - depth[i] ** 2
    return found


def others_in(crop: Crop, marked: Mapping[str, NDArray[np.float64]]) -> NDArray[np.float64]:
    """What was marked in a crop's scan besides its own nodule."""
    rows = marked.get(crop.series_uid, np.empty((0, 4)))
    return rows[np.linalg.norm(rows[:, :3] - crop.centre_lps_mm, axis=1) > crop.diameter_mm / 2]


class Mosaics:
    """Every tile passes through 1 mm pixels and has seams, so neither tells a crop from a scan."""

    def __init__(
        self,
        crops: Sequence[Crop],
        scans: Sequence[WholeScan],
        marked: Mapping[str, NDArray[np.float64]],
        config: RetinaNetConfig,
        size: int,
    ) -> None:
        self._crops, self._scans, self._marked = crops, scans, marked
        self._pixel_mm, self._size = config.pixel_for(TYPICAL_FIELD_MM), size

    def draw(self, rng: np.random.Generator) -> Example:
        tile_mm = _WIDE_TILE_MM if rng.random() < _WIDE_SHARE else _TILE_MM
        side = math.ceil(self._size / max(1, round(self._size * self._pixel_mm / tile_mm)))
        layers, boxes = torch.empty(3, self._size, self._size), []
        for top in range(0, self._size, side):
            for left in range(0, self._size, side):
                tile = layers[:, top : top + side, left : left + side]
                tile[:] = self._tile(side, rng)[:, : tile.shape[1], : tile.shape[2]]
                box = box_of(tile[1].numpy() >= 0.5)
                if is_large(box, self._pixel_mm):
                    boxes.append(box + np.tile([left, top], 2))
                    # The anchors around a box are sorted by their overlap with it.
                    tile[2] -= tile[1]
        return Example(
            windowed(layers[0]), torch.tensor(np.reshape(boxes, (-1, 4))).float(), layers[2] > 0.25
        )

    def _tile(self, side: int, rng: np.random.Generator) -> Tensor:
        """Layers of HU, of the nodule, and of all that is not certain background."""
        kind = rng.random()
        if kind < _SCAN_SHARE and self._scans:
            layers = self._scan_section(_WINDOW_MM, rng)
            shift_mm = np.zeros(2)
        else:
            layers = self._crop_section(
                self._crops[int(rng.integers(len(self._crops)))], kind > 1 - _NODULE_SHARE, rng
            )
            shift_mm = rng.uniform(-_OFF_CENTRE_MM, _OFF_CENTRE_MM, 2)
        return self._turned(layers, side, shift_mm, rng)

    def _turned(self, layers: Tensor, side: int, shift_mm: NDArray, rng: np.random.Generator) -> Tensor:
        """A square from these layers, at any angle and as another scanner might show it."""
        layers[:1] = simulate_scanner(layers[:1], rng)

        angle = rng.uniform(0, 2 * math.pi) if rng.random() < 0.6 else int(rng.integers(4)) * math.pi / 2
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        reach_mm = side * self._pixel_mm / 2 * np.exp(rng.uniform(-0.15, 0.15)) * rng.choice([-1, 1], 2)
        half_mm = np.array(layers.shape[:0:-1])[:, None] * SPACING_MM / 2
        pose = torch.from_numpy(np.c_[turn * reach_mm, shift_mm] / half_mm).float()
        grid = functional.affine_grid(pose[None], [1, 1, side, side], align_corners=False)
        tile = functional.grid_sample(layers[None], grid, padding_mode="reflection", align_corners=False)[0]
        # A nodule's mirror image gets no box, and is no background either.
        tile[1] *= (grid[0].abs() <= 1).all(-1)
        return tile

    def _crop_section(self, crop: Crop, through_nodule: bool, rng: np.random.Generator) -> Tensor:
        # The voxels are cubes, so the other planes show what another nodule might look like in this one.
        axes = np.roll(crop.hu.axes, 0 if rng.random() < _AXIAL_SHARE else int(rng.integers(1, 3)), axis=1)
        hu, turned = crop.hu.reoriented(axes), crop.mask.reoriented(axes)
        mask, choices = turned.array, large_slices(turned) if through_nodule else []
        at = int(rng.choice(choices or len(mask)))
        section = hu.crop((slice(at, at + 1), slice(None), slice(None)))
        # The slice next to a nodule shows some of it.
        near = mask[at] if choices else mask[max(at - 1, 0) : at + 2].any(0)
        unknown = near | on_marked(section, others_in(crop, self._marked))
        return _layers(section, mask[at], unknown)

    def _scan_section(self, width_mm: float, rng: np.random.Generator, *, lungs: bool = False) -> Tensor:
        """Background only: a whole scan's nodules are learned from their crops, which have masks.

        With `lungs`, the nodule's empty layer holds the lungs and their margin.
        """
        scan = self._scans[int(rng.integers(len(self._scans)))]
        hu, kind = scan.native, rng.random()
        spots = rng.integers(hu.array.shape, size=(256, 3))
        wanted = scan.region.values_at(hu.to_lps(spots)) | (kind > _DENSE_SHARE + _LUNG_SHARE)
        if kind < _DENSE_SHARE:
            wanted &= hu.array[*spots.T] > _DENSE_HU
        spot = spots[wanted.argmax()]
        window = hu.box_around(hu.to_lps(spot), width_mm / 2)
        section = hu.crop((slice(spot[0], spot[0] + 1), *window[1:]))
        unknown = on_marked(section, self._marked[scan.series_uid])
        inside = values_on(section, scan.region, 0)[0] > 0.5 if lungs else np.zeros_like(unknown)
        return _layers(section, inside, unknown)


class Grafts(Mosaics):
    """Half its images are one piece of a scan, with nodules blended into the lung.

    A network that has seen only mosaics leans on their seams, and is less sure of a nodule in a whole slice.
    """

    def draw(self, rng: np.random.Generator) -> Example:
        if rng.random() < 0.5:
            return super().draw(rng)
        section = self._scan_section(1.5 * self._size * self._pixel_mm, rng, lungs=True)
        hu, lungs, unknown = self._turned(section, self._size, np.zeros(2), rng)
        side, boxes = round(_TILE_MM / self._pixel_mm), []
        is_lung = (lungs > 0.5) & (functional.avg_pool2d(hu[None], 9, 1, 4)[0] < _LUNG_HU)
        # Those of the tiles that are centred in lung.
        corners = np.argwhere(is_lung[side // 2 : -side // 2, side // 2 : -side // 2].numpy())
        taken = unknown > 0.25
        for top, left in rng.choice(corners, min(_GRAFTS, len(corners) // side**2 * 2)):
            crop = self._crops[int(rng.integers(len(self._crops)))]
            tile, mask, _ = self._turned(self._crop_section(crop, True, rng), side, np.zeros(2), rng)
            width = 2 * _GRAFT_RIM_PIXELS + 1
            share = functional.max_pool2d(mask[None], width, 1, _GRAFT_RIM_PIXELS)
            share = functional.avg_pool2d(share, width, 1, _GRAFT_RIM_PIXELS)[0]
            place, box = (slice(top, top + side), slice(left, left + side)), box_of(mask.numpy() >= 0.5)
            is_free = not taken[place][share > 0].any() and hu[place][mask >= 0.5].mean() < _DENSE_HU
            if is_free and is_large(box, self._pixel_mm):
                hu[place] += share * (tile - hu[place]).clamp(min=0)
                taken[place] |= share > 0
                boxes.append(box + np.tile([left, top], 2))
        return Example(windowed(hu), torch.tensor(np.reshape(boxes, (-1, 4))).float(), unknown > 0.25)


def _layers(section: Volume, nodule: NDArray[np.bool_], unknown: NDArray[np.bool_]) -> Tensor:
    """A one-slice volume and its two masks, in pixels of SPACING_MM."""
    layers = torch.from_numpy(np.stack([section.array[0], nodule, unknown]).astype(np.float32))
    size = np.rint(unknown.shape * section.spacing_mm[1:] / SPACING_MM).astype(int).tolist()
    return functional.interpolate(layers[None], size, mode="bilinear")[0]
