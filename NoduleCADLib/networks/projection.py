"""From a volume to a 2D network's input.

Both functions take (batch, d, h, w, channels) and give (batch, positions, rows, columns, more channels) for
the chosen slices across `axis`. Beyond the volume's ends, its last slice is repeated.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def project(features: Tensor, axis: int, positions: range, half_widths: Sequence[int]) -> Tensor:
    """Each slice, joined with its maxima over slabs of the rising `half_widths`."""
    reach = half_widths[-1]
    slices = _spanned(features, axis, positions, reach)
    count = slices.shape[1]
    parts = [slices[:, reach : count - reach : positions.step]]
    for half in half_widths:
        # With a slice's values as channels, pooling runs along contiguous memory and has a cheap gradient.
        stack = slices[:, reach - half : count - reach + half].flatten(2)[:, :, None].movedim(-1, 1)
        maxima = functional.max_pool2d(stack, (2 * half + 1, 1), (positions.step, 1))
        parts.append(maxima.movedim(1, -1).reshape(parts[0].shape))
    return torch.cat(parts, -1)


def stack_slabs(features: Tensor, axis: int, positions: range, half_width: int) -> Tensor:
    """No projection: every slice of the slab is a channel."""
    slices = _spanned(features, axis, positions, half_width)
    return slices.unfold(1, 2 * half_width + 1, positions.step).flatten(-2)


def _spanned(features: Tensor, axis: int, positions: range, reach: int) -> Tensor:
    """The slices that these slabs span, as (batch, slices, rows, columns, channels)."""
    start, stop, length = positions[0] - reach, positions[-1] + reach + 1, features.shape[axis + 1]
    if start >= 0 and stop <= length:
        slices = features.narrow(axis + 1, start, stop - start)  # its gradient costs less than a gather's
    else:
        needed = torch.arange(start, stop, device=features.device).clamp_(0, length - 1)
        slices = features.index_select(axis + 1, needed)
    return slices.movedim(axis + 1, 1).contiguous()
