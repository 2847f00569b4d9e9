"""Random patches of a volume, and the look of other scanners. All sizes are in voxels."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True, kw_only=True)
class Pose:
    """How a patch is turned and scaled. The default copies voxels unchanged."""

    angle: float = 0.0  # about the first axis, in radians
    zoom: tuple[float, float, float] = (1.0, 1.0, 1.0)
    flips: tuple[bool, ...] = (False, False, False)


def random_pose(
    rng: np.random.Generator, zoom_range: tuple[float, float] = (0.8, 1.25), stretch: float = 0.05
) -> Pose:
    """`stretch` is the spread of each axis's own log zoom.

    A quarter of the poses need no interpolation, so training also sees voxels as sharp as a scan's.
    """
    flips = tuple((rng.random(3) < 0.5).tolist())
    if rng.random() < 0.25:
        return Pose(angle=int(rng.integers(4)) * math.pi / 2, flips=flips)
    a, b, c = np.exp(rng.uniform(*np.log(zoom_range)) + rng.normal(0, stretch, 3)).tolist()
    return Pose(angle=rng.uniform(0, 2 * math.pi), zoom=(a, b, c), flips=flips)


def cut_patch(
    array: NDArray, centre: ArrayLike, size: int, pose: Pose, *, anchor: ArrayLike | None = None, mirror: bool
) -> Tensor:
    """A float cube in which the array's index `centre` lies at `anchor` (by default at `size // 2`).

    Beyond the array's ends it is mirrored, or else zero.
    """
    centre = np.asarray(centre, float)
    anchor = np.full(3, size // 2) if anchor is None else np.asarray(anchor)
    z, v, u = (
        (np.arange(size) - at) * (-1 if flip else 1) / zoom
        for at, flip, zoom in zip(anchor, pose.flips, pose.zoom, strict=True)
    )
    cos, sin = math.cos(pose.angle), math.sin(pose.angle)
    z = centre[0] + z
    y, x = centre[1] + cos * v[:, None] + sin * u, centre[2] - sin * v[:, None] + cos * u
    last = array.shape[0] - 1
    inside = (z >= 0) & (z <= last)
    z = np.abs((z + last) % (2 * last) - last)

    window = []
    for along, length in zip((y, x), array.shape[1:], strict=True):
        # Wide enough for what mirroring brings back in from beyond an end.
        low, high = min(along.min(), 2 * length - along.max() - 3), max(along.max(), -along.min())
        window.append(slice(max(0, math.floor(low)), min(length, math.ceil(high) + 2)))
    below = np.minimum(z.astype(int), last - 1)
    near, far = (torch.from_numpy(array[:, *window][i].astype(np.float32)) for i in (below, below + 1))
    slices = near.lerp_(far, torch.from_numpy(z - below).float()[:, None, None])
    if not mirror:
        slices[torch.from_numpy(~inside)] = 0

    # Slices stand in for channels, since grid_sample is many times faster in 2D than in 3D.
    grid = [
        2 * (at - w.start) / (w.stop - w.start - 1) - 1 for at, w in zip((x, y), window[::-1], strict=True)
    ]
    points = torch.from_numpy(np.stack(grid, -1)).float()[None]
    padding = "reflection" if mirror else "zeros"
    return functional.grid_sample(slices[None], points, padding_mode=padding, align_corners=True)[0]


def simulate_scanner(hu: Tensor, rng: np.random.Generator) -> Tensor:
    """A 1 mm patch in HU as another scanner might show it: slice thickness, kernel, noise and calibration."""
    if rng.random() < 0.35:
        blurred = _blur_in_plane(hu)
        hu = torch.lerp(hu, blurred, rng.uniform(-1.0, 0.8))  # a negative share sharpens
    if rng.random() < 0.5:
        noise = torch.randn_like(hu)
        noise = 2 * _blur_in_plane(noise) if rng.random() < 0.5 else noise
        hu = hu + noise * min(rng.exponential(25), 90)
    if rng.random() < 0.2:
        hu = _thicken(hu, thickness=rng.uniform(2, 5), phase=rng.random())
    return (hu + 1000) * rng.normal(1, 0.04) + (rng.normal(0, 20) - 1000)


def _blur_in_plane(patch: Tensor) -> Tensor:
    wide = functional.pad(patch, (1, 1, 1, 1), mode="replicate")
    wide = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
    return (wide[..., :-2] + 2 * wide[..., 1:-1] + wide[..., 2:]) / 16


def _thicken(patch: Tensor, thickness: float, phase: float) -> Tensor:
    """Average into thick slices, and interpolate those back to 1 mm as the engine would."""
    z = np.arange(len(patch))
    distance = np.abs(np.arange(-phase * thickness, len(patch) + thickness, thickness)[:, None] - z)
    average = np.clip(thickness / 2 + 0.5 - distance, 0, 1) + 1e-3 * np.exp(-distance)
    back = np.clip(1 - distance.T / thickness, 0, 1)
    mixing = torch.from_numpy(back @ (average / average.sum(1, keepdims=True)))
    # In double precision, which autocast leaves alone: 16-bit floats cannot hold HU.
    return (mixing @ patch.flatten(1).double()).float().view_as(patch)
