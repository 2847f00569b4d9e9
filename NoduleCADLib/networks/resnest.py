"""The paper's 2D network: a ResNeSt-34 encoder and a dual-attention decoder. Importing it needs timm."""

from collections.abc import Sequence

import torch
from timm.layers import SplitAttn, SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

from .blocks import ConvBlock, conv_pair

# Residual blocks per stage, as in ResNet-34.
_DEPTHS = (3, 4, 6, 3)


class ResNeStUNet(nn.Module):
    """Gives one logit per pixel. `widths` has the four stages'.

    `sides` has the channels of maps at full, half, quarter and eighth size, which join the input of the stem
    and of the last three stages.
    """

    stride = 16

    def __init__(self, inputs: int, widths: Sequence[int], sides: Sequence[int] = ()) -> None:
        super().__init__()
        beside_stem, *beside_stages = sides or (0, 0, 0, 0)
        half = widths[0] // 2
        self.entry = ConvBlock(2, inputs + beside_stem, half)
        stem = nn.Sequential(ConvBlock(2, half, half, stride=2), ConvBlock(2, half, widths[0]))
        self.first = nn.Sequential(stem, _stage(widths[0], widths[0], _DEPTHS[0], stride=1))
        self.later = nn.ModuleList(
            _stage(a + side, b, depth, stride=2)
            for a, side, b, depth in zip(widths[:-1], beside_stages, widths[1:], _DEPTHS[1:], strict=True)
        )
        self.decoder = nn.ModuleList(
            _DualAttention(deep, skip) for deep, skip in zip(widths, [half, *widths[:-1]], strict=True)
        )
        self.head = nn.Conv2d(half, 1, 1)

    def forward(self, slices: Tensor, *sides: Tensor) -> Tensor:
        """(batch, inputs, h, w) to (batch, h, w). The sizes are multiples of `stride`."""
        levels = [self.entry(torch.cat([slices, *sides[:1]], 1))]
        levels.append(self.first(levels[0]))
        for number, stage in enumerate(self.later, 1):
            levels.append(stage(torch.cat([levels[-1], *sides[number : number + 1]], 1)))
        x = levels.pop()
        for block in reversed(self.decoder):
            x = block(x, levels.pop())
        return self.head(x)[:, 0]


class _Residual(nn.Module):
    """ResNet's basic block, with split attention for its first convolution and pooling for its stride."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        norm = nn.BatchNorm2d(outputs)
        nn.init.zeros_(norm.weight)
        self.branch = nn.Sequential(
            SplitAttn(inputs, outputs, radix=2, norm_layer=nn.BatchNorm2d),
            nn.AvgPool2d(3, stride, 1) if stride > 1 else nn.Identity(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            norm,
        )
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut = nn.Sequential(
                nn.AvgPool2d(stride), nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu_()


class _DualAttention(nn.Module):
    """Joins the enlarged deep map with the skip, then weighs its channels and, separately, its pixels."""

    def __init__(self, deep: int, skip: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(deep, skip, 1, bias=False)
        self.merge = conv_pair(2, 2 * skip, skip)
        self.channels = SqueezeExcite(skip)
        self.pixels = nn.Sequential(
            nn.Conv2d(skip, skip // 4, 1, bias=False),
            nn.BatchNorm2d(skip // 4),
            nn.ReLU(inplace=True),
            nn.Conv2d(skip // 4, 1, 1),
            nn.Sigmoid(),
        )

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        x = self.merge(torch.cat([functional.interpolate(self.narrow(deep), scale_factor=2.0), skip], 1))
        return self.channels(x) * (1 + self.pixels(x))


def _stage(inputs: int, outputs: int, depth: int, stride: int) -> nn.Sequential:
    rest = [_Residual(outputs, outputs, 1) for _ in range(depth - 1)]
    return nn.Sequential(_Residual(inputs, outputs, stride), *rest)
