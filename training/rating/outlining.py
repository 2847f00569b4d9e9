"""What the outline network learns from: clicks on nodules, on generated masses, and on everything else."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.outliner import CUBE, ROLE, OutlineNetwork, fitting_voxel_mm
from NoduleCADLib.networks.weights import save_weights
from NoduleCADLib.outline import Outliner
from NoduleCADLib.patches import extent_mm
from NoduleCADLib.volume import Volume

from .. import processes
from ..data.crops import Crop
from ..data.sampling import Pose, cut_patch, random_pose, simulate_scanner
from ..data.scans import WholeScan
from ..loop import Schedule, fit
from .backgrounds import PLACES, Background, Mistake, find_mistakes
from .lesions import add_lesion

CONFIG = {"widths": [16, 32, 48]}
# Of the cubes without a nodule, once there are mistakes to learn from.
_MISTAKES_SHARE = 0.4
# More scans than this share the clicks that this many would get.
_SCANS_WORTH = 30

# A cube in HU, its mask, and whether another scanner is to be simulated on it.
_Example = tuple[Tensor, Tensor, bool]


class OutlineTask:
    def __init__(
        self,
        crops: Sequence[Crop],
        margins: Sequence[Background],
        scans: Sequence[Background],
        batch_size: int,
        device: torch.device,
        *,
        altered_share: float = 1.0,
        mistakes: Sequence[Mistake] = (),
    ) -> None:
        """Only `altered_share` of the nodules are turned, zoomed and rescanned; the rest are mirrored."""
        self._altered_share, self._mistakes = altered_share, mistakes
        self.state: dict[str, Tensor] = {}
        self._nodules = [(crop, np.argwhere(crop.mask.array), extent_mm(crop.mask)) for crop in crops]
        # Large and subsolid nodules are rare, and the hardest to outline.
        weights = np.array([c.diameter_mm**0.5 * (1 + c.is_subsolid) for c in crops])
        self._shares = weights / weights.sum()
        self._margins, self._scans = margins, scans
        self._batch_size, self._device = batch_size, device

    def losses(self, network: OutlineNetwork, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        draws = rng.choice(3, self._batch_size, p=[0.64, 0.09, 0.27])
        cubes, masks, altered = zip(
            *((self._nodule, self._lesion, self._nothing)[d](rng) for d in draws), strict=True
        )
        rescanned = [simulate_scanner(c, rng) if a else c for c, a in zip(cubes, altered, strict=True)]
        hu = torch.stack(rescanned).to(self._device)
        target = torch.stack(masks).to(self._device)
        present = (target.amax((1, 2, 3)) > 0.5).float()

        outline, presence = network(hu)
        # Only the presence head learns from cubes with no nodule, so a doubtful one is still outlined whole.
        weights = present / present.sum().clamp(min=1)
        entropy = functional.binary_cross_entropy_with_logits(outline, target, reduction="none")
        guess = outline.sigmoid()
        dice = 2 * (guess * target).sum((1, 2, 3)) / ((guess + target).sum((1, 2, 3)) + 1)
        return {
            "entropy": 4 * (entropy.mean((1, 2, 3)) * weights).sum(),
            "dice": ((1 - dice) * weights).sum(),
            "presence": 0.25 * functional.binary_cross_entropy_with_logits(presence, present),
        }

    def _altered(self, rng: np.random.Generator) -> bool:
        return self._altered_share >= 1 or rng.random() < self._altered_share

    def _nodule(self, rng: np.random.Generator) -> _Example:
        crop, voxels, extent = self._nodules[rng.choice(len(self._nodules), p=self._shares)]
        voxel_mm, spacing_mm = fitting_voxel_mm(extent), _spacing_mm(crop.hu)
        if rng.random() < 0.5:
            centre = voxels.mean(0) + rng.normal(0, 0.6 * voxel_mm / spacing_mm, 3)
        else:
            centre = voxels[rng.integers(len(voxels))] + rng.normal(0, 0.9 / spacing_mm, 3)
            voxel_mm = rng.choice([1.0, voxel_mm])
        altered = self._altered(rng)
        pose = _pose(rng, voxel_mm / spacing_mm)
        if not altered:
            zoom = spacing_mm / voxel_mm
            pose = Pose(angle=int(rng.integers(4)) * np.pi / 2, zoom=(zoom,) * 3, flips=pose.flips)
        if pose.zoom == (1, 1, 1):
            centre = np.rint(centre)
        return (
            cut_patch(crop.hu.array, centre, CUBE, pose, mirror=True),
            cut_patch(crop.mask.array, centre, CUBE, pose, mirror=False),
            altered,
        )

    def _lesion(self, rng: np.random.Generator) -> _Example:
        if rng.random() < 0.15:
            return *add_lesion(torch.full((CUBE,) * 3, rng.uniform(-1000, -750)), 1.0, rng), True
        return *add_lesion(*self._spot(rng, "lung"), rng), True

    def _nothing(self, rng: np.random.Generator) -> _Example:
        if self._mistakes and rng.random() < _MISTAKES_SHARE:
            mistake = self._mistakes[int(rng.integers(len(self._mistakes)))]
            cube = _cube(mistake.source.hu, mistake.index, mistake.voxel_mm, rng)
        else:
            cube, _ = self._spot(rng, rng.choice(PLACES, p=[0.15, 0.3, 0.25, 0.3]))
        return cube, torch.zeros_like(cube), self._altered(rng)

    def _spot(self, rng: np.random.Generator, kind: str) -> tuple[Tensor, float]:
        """A cube around a place with no finding, and its voxel size."""
        while True:
            whole = bool(self._scans) and rng.random() < 0.6
            sources = self._scans if whole else self._margins
            source = sources[int(rng.integers(len(sources)))]
            centre = source.place(kind, rng, 200 if whole else 100)
            if centre is not None:
                break
        voxel_mm = float(rng.choice([1.0, 2.0, 3.0, 4.0], p=[0.3, 0.3, 0.15, 0.25])) if whole else 1.0
        return _cube(source.hu, centre, voxel_mm, rng), voxel_mm


def _spacing_mm(hu: Volume) -> float:
    """Rounded, since a header's 1 mm may not be exactly that and would then be interpolated."""
    return round(float(hu.spacing_mm.mean()), 4)


def _cube(hu: Volume, centre: NDArray, voxel_mm: float, rng: np.random.Generator) -> Tensor:
    return cut_patch(hu.array, centre, CUBE, _pose(rng, voxel_mm / _spacing_mm(hu)), mirror=True)


def _pose(rng: np.random.Generator, step: float) -> Pose:
    """For a cube whose voxels are `step` times as wide as the source's."""
    pose = random_pose(rng, (0.85, 1.18))
    a, b, c = (zoom / step for zoom in pose.zoom)
    return replace(pose, zoom=(a, b, c))


def train_outliner(
    crops: Sequence[Crop],
    marked: dict[str, NDArray[np.float64]],
    whole: Sequence[WholeScan],
    schedule: Schedule,
    out: Path,
    device: torch.device,
) -> OutlineNetwork:
    """A long run, then a short one that adds the first's mistakes.

    Readers' outlines follow each scan's own sharpness, which altering hides, so the short run alters little.
    """
    margins = [Background(crop.hu, marked[crop.series_uid]) for crop in crops]
    scans = [Background(scan.hu, marked[scan.series_uid], scan.region) for scan in whole]
    task = partial(OutlineTask, crops, margins, scans, schedule.batch_size, device)
    network = channels_last(OutlineNetwork(CONFIG))
    fit(network, task(), schedule, out, device)

    draft = out / "first-run.safetensors"
    save_weights(draft, network, role=ROLE, preset=ROLE, config=CONFIG)
    outliner, rng = Outliner(device, draft), np.random.default_rng(schedule.seed)
    # The search for mistakes is kept in proportion to the run.
    clicks_each = schedule.steps // 50 * min(len(scans), _SCANS_WORTH) // max(len(scans), 1)
    mistakes = find_mistakes(outliner, scans, clicks_each, rng)
    mistakes += find_mistakes(outliner, margins, schedule.steps // 7000, rng)
    processes.say(f"The first run outlines {len(mistakes)} places that no reader marked")
    finish = replace(
        schedule,
        steps=schedule.steps // 4 + 1,
        learning_rate=1e-3,
        averaging_share=0.3,
        seed=schedule.seed + 1,
    )
    fit(network, task(altered_share=0.3, mistakes=mistakes), finish, out / "finish", device)
    return network
