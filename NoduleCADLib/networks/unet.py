"""The 2D network that reads projected slices."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from .blocks import ConvBlock, conv_pair


class UNet(nn.Module):
    """Strided convolutions down and added skips up. Gives one logit per pixel."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = ConvBlock(2, inputs, widths[0])
        self.down = nn.ModuleList(conv_pair(2, a, b, stride=2) for a, b in pairwise(widths))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(ConvBlock(2, width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 1, 1)
        self.stride = 2 ** len(self.down)

    def forward(self, slices: Tensor) -> Tensor:
        """(batch, inputs, h, w) to (batch, h, w). The sizes are multiples of `stride`."""
        levels = [self.stem(slices)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for narrow, merge in zip(reversed(self.narrow), reversed(self.merge), strict=True):
            x = merge(functional.interpolate(narrow(x), scale_factor=2.0).add_(levels.pop()))
        return self.head(x)[:, 0]
