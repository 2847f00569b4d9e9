"""The 3D networks whose features are projected. All work on (batch, channels, d, h, w)."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from .blocks import ConvBlock, conv_pair


class FeatureBlock(nn.Module):
    """Two 3D convolutions and a bottleneck, plus context from a 3D encoder at half resolution and below.

    `widths` has one entry per resolution. With one entry there is no encoder, as in the paper's base block.
    """

    def __init__(self, widths: Sequence[int], channels: int, *, batch_norm: bool = False) -> None:
        super().__init__()
        self.stem = conv_pair(3, 1, widths[0]) if batch_norm else _bare_stem(widths[0])
        self.bottleneck = nn.Conv3d(widths[0], channels, 1)
        self.down = nn.ModuleList(conv_pair(3, a, b, stride=2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(
            nn.ConvTranspose3d(b, a, 2, 2, bias=False) for a, b in pairwise([channels, *widths[1:]])
        )
        self.merge = nn.ModuleList(ConvBlock(3, width, width) for width in widths[1:-1])
        self.stride = 2 ** len(self.down)
        # A bound on how far, in voxels, an output on the grid of `stride` looks.
        self.reach = 4 * self.stride
        # Values held for each voxel by its widest layer.
        self.width = widths[0]

    def forward(self, ct: Tensor) -> Tensor:
        """The sizes are multiples of `stride`."""
        levels = [self.stem(ct)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = self.bottleneck(levels[0])
        if not self.down:
            return features
        context = levels[-1]
        for level in range(len(self.merge), 0, -1):
            context = self.merge[level - 1](self.up[level](context).add_(levels[level]))
        return features.add_(self.up[0](context))


class StridedBlock(nn.Module):
    """A 3D U-Net that starts at half resolution, and gives each of a cell's eight voxels its own features.

    A CPU convolves 32 channels there as fast as 8 at full resolution in bfloat16, and they hold more.
    """

    def __init__(self, widths: Sequence[int], channels: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvBlock(3, 1, widths[0], stride=2, size=4), ConvBlock(3, widths[0], widths[0])
        )
        self.down = nn.ModuleList(conv_pair(3, a, b, stride=2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2, bias=False) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(ConvBlock(3, width, width) for width in widths[:-1])
        self.bottleneck = nn.Linear(widths[0], 8 * channels)
        self.stride = 2 ** len(widths)
        self.reach = 4 * self.stride
        self.width = widths[0] // 4

    def forward(self, ct: Tensor) -> Tensor:
        levels = [self.stem(ct)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up, merge in zip(reversed(self.up), reversed(self.merge), strict=True):
            x = merge(up(x).add_(levels.pop()))
        # A transposed convolution does the same, but several times slower with so few outputs.
        cells = self.bottleneck(x.movedim(1, -1)).unflatten(-1, (2, 2, -1))
        return cells.permute(0, 1, 4, 2, 5, 3, 6).reshape(len(ct), *ct.shape[2:], -1).movedim(-1, 1)


class Attention(nn.Module):
    """Self-attention after the bottleneck: each feature is scaled by a gate that reads those around it."""

    reach = 1

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Conv3d(channels, channels, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gate(features).sigmoid()


def _bare_stem(width: int) -> nn.Sequential:
    """Without batch norm, which on few channels takes a quarter of a training step on a CPU."""
    first, second = nn.Conv3d(1, width, 3, padding=1), nn.Conv3d(width, width, 3, padding=1)
    for layer in first, second:
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))
