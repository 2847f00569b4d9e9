"""The HSCNN as EDICNet has it. At 72 million parameters it is too large to ship."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..findings.description import EDICNET_ATTRIBUTES
from ..masks import centre_of
from ..patches import cube_grid, values_on
from ..volume import Volume
from .blocks import ConvBlock
from .retinanet import windowed

ROLE = "hscnn-edicnet"


class EdicnetHscnn(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.patch: int = config["patch"]
        base, head, dropout = config["base"], config["head"], config["dropout"]
        self.features = nn.Sequential(
            *(ConvBlock(3, 1, 16), ConvBlock(3, 16, 16), nn.MaxPool3d(2)),
            *(ConvBlock(3, 16, 32), ConvBlock(3, 32, 32), nn.MaxPool3d(2)),
            nn.Flatten(),
        )
        flat = 32 * (self.patch // 4) ** 3

        def dense(inputs: int, outputs: int) -> list[nn.Module]:
            return [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU(), nn.Dropout(dropout)]

        counts = [len(classes) for classes in EDICNET_ATTRIBUTES.values()]
        self.bases = nn.ModuleList(nn.Sequential(*dense(flat, base)) for _ in counts)
        self.heads = nn.ModuleList(nn.Sequential(*dense(base, head), nn.Linear(head, n)) for n in counts)
        self.malignancy = nn.Sequential(*dense(flat + len(counts) * base, base), nn.Linear(base, 2))

    def forward(self, patches: Tensor) -> list[Tensor]:
        """Logits for each of EDICNET_ATTRIBUTES, and then for benign and malignant."""
        features = self.features(patches[:, None])
        bases = [base(features) for base in self.bases]
        attributes = [head(base) for head, base in zip(self.heads, bases, strict=True)]
        return [*attributes, self.malignancy(torch.cat([features, *bases], 1))]


def masked_patch(hu: Volume, mask: Volume, size: int) -> Tensor:
    """The nodule alone in a cube of 1 mm voxels, from 0 to 1."""
    grid = cube_grid(hu, hu.to_lps(np.rint(hu.to_index(centre_of(mask)))), size, 1.0)
    return windowed(torch.from_numpy(values_on(grid, hu))) * torch.from_numpy(values_on(grid, mask, 0))
