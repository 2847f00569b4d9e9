"""Random patches of a volume, and the look of other scanners. All sizes are in voxels."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

# A wave's length is about 60 voxels, and it moves them by about 2.
_WAVE_NUMBER, _TILT, _BEND = 0.1, 0.15, 0.2


@dataclass(frozen=True, kw_only=True, eq=False)
class Pose:
    """How a patch is turned, scaled and warped. The default copies voxels unchanged."""

    angle: float = 0.0  # about the first axis, in radians
    zoom: tuple[float, float, float] = (1.0, 1.0, 1.0)
    flips: tuple[bool, ...] = (False, False, False)
    # Three 3 x 3 matrices, by which a line, a sine and a cosine along each axis shift the other axes.
    warp: NDArray[np.float64] = field(default_factory=lambda: np.zeros((3, 3, 3)))


def random_pose(
    rng: np.random.Generator,
    zoom_range: tuple[float, float] = (0.8, 1.25),
    stretch: float = 0.05,
    *,
    warped: bool = False,
) -> Pose:
    """`stretch` is the spread of each axis's own log zoom. A `warped` pose also tilts, shears and bends.

    A quarter of the poses need no interpolation, so training also sees voxels as sharp as a scan's.
    """
    flips = tuple((rng.random(3) < 0.5).tolist())
    if rng.random() < 0.25:
        return Pose(angle=int(rng.integers(4)) * math.pi / 2, flips=flips)
    a, b, c = np.exp(rng.uniform(*np.log(zoom_range)) + rng.normal(0, stretch, 3)).tolist()
    pose = Pose(angle=rng.uniform(0, 2 * math.pi), zoom=(a, b, c), flips=flips)
    if not warped:
        return pose
    turn, shear, cosine = rng.normal(size=(3, 3, 3)) * (1 - np.eye(3))
    # The sine has a slope at the anchor, so it shears what lies there.
    return replace(pose, warp=np.stack([_TILT * (turn - turn.T), _BEND / 2 * shear, _BEND * cosine]))


def cut_patch(
    array: NDArray, centre: ArrayLike, size: int, pose: Pose, *, anchor: ArrayLike | None = None, mirror: bool
) -> Tensor:
    """A float cube in which the array's index `centre` lies at `anchor` (by default at `size // 2`).

    Beyond the array's ends it is mirrored, or else zero.
    """
    anchor = np.full(3, size // 2) if anchor is None else np.asarray(anchor)
    steps = _steps(pose, np.arange(size) - anchor[:, None])
    steps[0] += np.asarray(centre, float)
    start = np.floor(steps.min(1).sum(0)).astype(int) - 1
    window = _window(array, start, np.ceil(steps.max(1).sum(0)).astype(int) + 2, mirror)
    steps[0] -= start
    first, second, third = torch.from_numpy(steps).float().movedim(-1, 1).contiguous()
    return _interpolate(window, first[:, :, None, None] + (second[:, :, None] + third[:, None])[:, None])


def _window(array: NDArray, start: NDArray, stop: NDArray, mirror: bool) -> Tensor:
    """From `start` to `stop`, which may lie beyond the array's ends."""
    last = np.array(array.shape) - 1
    # Wide enough for what mirroring brings back in.
    low, high = np.minimum(start, 2 * last - stop).clip(0), np.maximum(stop, -start).clip(max=last) + 1
    before = (low - start).clip(0)
    padded = np.pad(
        array[*map(slice, low, high)],
        np.stack([before, (stop - high).clip(0)], 1),
        "reflect" if mirror else "constant",
    )
    return torch.from_numpy(padded[*map(slice, start - low + before, stop - low + before)].astype(np.float32))


def _interpolate(volume: Tensor, points: Tensor) -> Tensor:
    """Its values at (3, d, h, w) indices, all inside it.

    The slices are laid end to end, since grid_sample is several times faster in 2D than in 3D.
    """
    z, y, x = points.flatten(1, 2)
    below, (_, height, width) = z.floor(), volume.shape
    pairs = volume.flatten(0, 1).unfold(0, (len(volume) - 1) * height, height).movedim(-1, 1)
    grid = torch.stack([x * (2 / (width - 1)), (y + below * height) * (2 / (pairs.shape[1] - 1))], -1) - 1
    near, far = functional.grid_sample(pairs[None], grid[None], align_corners=True)[0]
    return near.lerp_(far, z - below).view(points.shape[1:])


def _steps(pose: Pose, offsets: NDArray) -> NDArray[np.float64]:
    """Where (axis, n) offsets along a patch's axes lead in the array, as (axis, n, 3). The three add up."""
    phase = _WAVE_NUMBER * offsets
    curves = np.stack([offsets, np.sin(phase) / _WAVE_NUMBER, (1 - np.cos(phase)) / _WAVE_NUMBER])
    steps = offsets[..., None] * np.eye(3)[:, None] + np.einsum("can,cab->anb", curves, pose.warp)
    cos, sin = math.cos(pose.angle), math.sin(pose.angle)
    turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    return steps * np.where(pose.flips, -1, 1) / pose.zoom @ turn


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
