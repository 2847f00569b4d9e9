"""What the segmenter is judged by. Labels are signed, as in `sources`."""

import torch
from torch import Tensor
from torch.nn import functional

# A mark in a slice is judged by the mean logit of this many pixels.
_PEAK_PIXELS = 6
# Labels are interpolated, and only pixels that are clearly one or the other can make a mark.
_SURELY_NODULE, _SURELY_BACKGROUND = 0.3, -0.7


def segmentation_loss(logits: Tensor, label: Tensor, nodule_weight: Tensor) -> Tensor:
    """Cross-entropy plus Dice over (cubes, voxels), both scaled by the amount of nodule in the batch."""
    logits, target = logits.float(), (label > 0).float()
    weight = label.abs() * (1 + target * (nodule_weight[:, None] - 1))
    amount = (weight * target).sum() + 30 * len(label)
    entropy = functional.binary_cross_entropy_with_logits(logits, target, weight, reduction="sum") / amount
    predicted = weight * logits.sigmoid()
    dice = 1 - (2 * (predicted * target).sum() + 1) / (predicted.sum() + (weight * target).sum() + 1)
    return 0.5 * entropy + dice


def mark_loss(logits: Tensor, label: Tensor) -> Tensor:
    """Cross-entropy of the nodule's peak and of the background's, in each of (views, pixels).

    It counts every nodule and every false mark once whatever its size, as a reader does.
    """

    def peak(signed: int, chosen: Tensor) -> Tensor:
        best = logits.float().masked_fill(~chosen, -torch.inf).topk(_PEAK_PIXELS).values
        real = best.isfinite()
        mean = best.where(real, 0).sum(1) / real.sum(1).clamp(min=1)
        return functional.softplus(-signed * mean) * real.any(1)

    return 2 * (peak(1, label > _SURELY_NODULE) + peak(-1, label < _SURELY_BACKGROUND)).mean()
