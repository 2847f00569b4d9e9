"""The paper's parallel 3D encoder, which projects features at each scale of the 2D network."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from .blocks import conv_pair
from .features import Attention
from .projection import project

# A level of 32 channels has a bottleneck of 4.
_NARROWING = 8


class ParallelEncoder(nn.Module):
    """It pools within the slice and not across slices, so each plane needs a pass of its own."""

    def __init__(self, widths: Sequence[int], half_widths: Sequence[int], *, attention: bool) -> None:
        super().__init__()
        self.half_widths = half_widths
        narrow = [width // _NARROWING for width in widths]
        self.levels = nn.ModuleList(conv_pair(3, a, b) for a, b in pairwise([1, *widths]))
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(nn.Conv3d(a, b, 1), Attention(b) if attention else nn.Identity())
            for a, b in zip(widths, narrow, strict=True)
        )
        # The channels of each level's projection.
        self.outputs = [channels * (len(half_widths) + 1) for channels in narrow]
        self.reach = half_widths[-1] + 2 * len(widths) + attention * Attention.reach

    def forward(self, ct: Tensor, axis: int, positions: range) -> list[Tensor]:
        """(batch, d, h, w) to (batch x positions, channels, rows, columns), at half the size each level."""
        start = max(0, positions[0] - self.reach)
        x = ct.movedim(axis + 1, 1)[:, None, start : positions[-1] + self.reach + 1]
        positions = range(positions.start - start, positions.stop - start, positions.step)
        projections: list[Tensor] = []
        for level, bottleneck in zip(self.levels, self.bottlenecks, strict=True):
            x = level(functional.max_pool3d(x, (1, 2, 2)) if projections else x)
            slabs = project(bottleneck(x).movedim(1, -1), 0, positions, self.half_widths)
            projections.append(slabs.flatten(0, 1).movedim(-1, 1))
        return projections
