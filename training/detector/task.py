"""The detector's training objective."""

import numpy as np
import torch
from torch import Tensor

from NoduleCADLib.devices import fast_dtype
from NoduleCADLib.inference import Inference
from NoduleCADLib.networks.segmenter import Segmenter
from NoduleCADLib.settings import PLANES

from .batches import Sampler
from .losses import mark_loss, segmentation_loss
from .mining import mine
from .presets import Preset
from .sources import CropSource, ScanSource

# Every few steps take fewer, larger cubes: room for masses, and as much context as a whole slice gives.
_LARGE_EVERY = 5
# Mining comes after this many steps, then after twice as many more, three times, and so on.
MINING_STEPS = 500
_FIRST_LOOK_WEIGHT = 0.5
# The first look is judged on every third slice, which costs less and teaches as much.
_FIRST_LOOK_STEP = 3


class DetectorTask:
    def __init__(
        self, preset: Preset, crops: list[CropSource], scans: list[ScanSource], device: torch.device
    ) -> None:
        self.preset, self.device = preset, device
        self.sampler = Sampler(crops, scans, spacing_mm=preset.config.spacing_mm, synthetic=preset.synthetic)
        self.state: dict[str, Tensor] = {}

    def losses(self, network: Segmenter, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        if step in (MINING_STEPS * n * (n + 1) // 2 for n in range(1, step // MINING_STEPS + 1)):
            with torch.autocast(self.device.type, enabled=False):
                inference = Inference(network, self.device, fast_dtype(self.device))
                self.state = mine(inference, self.sampler.crops, self.sampler.scans, self.state, rng)
        count, size = self.preset.schedule.batch_size, self.preset.cube
        masses = step % _LARGE_EVERY == _LARGE_EVERY - 1
        if masses:
            count, size = max(1, count // 2), self.preset.large_cube
        batch = self.sampler.draw(count, size, self.state, rng, masses=masses)
        label = batch.label.to(self.device)
        # A nodule's voxels weigh more the fewer they are, or the large nodules would drown the small.
        nodule_weight = 2 * (400 / (label > 0).sum((1, 2, 3)).clamp(min=1)).sqrt().clamp(0.25, 2)
        features = network.features(batch.ct.to(self.device))

        logits, labels = [], []
        # Three triples of slices however many planes there are, so that a step always sees as many.
        for plane in (network.config.planes * 3)[:3]:
            axis, gap = PLANES.index(plane), int(rng.integers(1, 5))
            first = int(batch.anchor[axis]) - gap * int(rng.integers(3))
            positions = range(first, first + 3 * gap, gap)
            logits.append(network(features, axis, positions).flatten(1))
            labels.append(
                label.index_select(axis + 1, torch.tensor(positions, device=self.device)).flatten(1)
            )
        losses = {
            "planes": segmentation_loss(torch.cat(logits, 1), torch.cat(labels, 1), nodule_weight),
            "marks": mark_loss(torch.cat(logits), torch.cat(labels)),
        }
        if network.config.first_look:
            some = slice(int(rng.integers(_FIRST_LOOK_STEP)), None, _FIRST_LOOK_STEP)
            # Weighted towards sensitivity: what the first look misses, the planes never see.
            losses["first_look"] = _FIRST_LOOK_WEIGHT * segmentation_loss(
                network.first_look(features[:, some]).flatten(1), label[:, some].flatten(1), 3 * nodule_weight
            )
        return losses
