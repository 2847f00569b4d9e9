"""RetinaNet's batches, and the paper's own examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from NoduleCADLib.networks.retinanet import RetinaNet

from ..data.slices import Slice


@dataclass(frozen=True, eq=False)
class Example:
    # From 0 to 1, as the network reads it.
    image: Tensor
    boxes: Tensor
    # Pixels that are neither nodule nor background.
    unknown: Tensor


class Examples(Protocol):
    def draw(self, rng: np.random.Generator) -> Example: ...


class WholeSlices:
    """Half of them are mirrored left to right."""

    def __init__(self, slices: Sequence[Slice], network: RetinaNet) -> None:
        self._slices, self._network = slices, network

    def draw(self, rng: np.random.Generator) -> Example:
        chosen = self._slices[int(rng.integers(len(self._slices)))]
        hu, boxes = torch.from_numpy(chosen.hu), chosen.boxes.copy()
        if rng.random() < 0.5:
            hu, boxes[:, [0, 2]] = hu.flip(1), hu.shape[1] - boxes[:, [2, 0]]
        pixel_mm = self._network.config.pixel_for(max(chosen.spacing_mm * hu.shape))
        (image,), factors = self._network.images(hu[None], chosen.spacing_mm, pixel_mm)
        return Example(
            image, torch.from_numpy(boxes * factors).float(), torch.zeros_like(image, dtype=torch.bool)
        )


class RetinaNetTask:
    def __init__(self, examples: Examples, batch_size: int, device: torch.device) -> None:
        self.state: dict[str, Tensor] = {}
        self._examples, self._batch_size, self._device = examples, batch_size, device

    def losses(self, network: RetinaNet, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        with torch.autocast(self._device.type, enabled=False):
            batch = [self._examples.draw(rng) for _ in range(self._batch_size)]
        return network.losses(
            _stacked([example.image for example in batch]).to(self._device),
            [example.boxes.to(self._device) for example in batch],
            _stacked([example.unknown for example in batch]).to(self._device),
        )


def _stacked(images: list[Tensor]) -> Tensor:
    """Padded with zeros to one size, since a lab's slices need not be square."""
    height, width = np.max([image.shape for image in images], axis=0).tolist()
    return torch.stack(
        [functional.pad(one, (0, width - one.shape[1], 0, height - one.shape[0])) for one in images]
    )
