"""EDICNet's detector: torchvision's RetinaNet on a ResNet-34, which puts boxes on single axial slices.

Boxes are rows of left, top, right and bottom, counted in pixels from the image's corner.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional

from ..findings.storage import from_plain
from .weights import Loaded, load_weights, save_weights

ROLE = "retinanet"
BACKBONE = "resnet34.a1_in1k"
# EDICNet's window, for both of its networks.
HU_RANGE = (-1000.0, 500.0)
# The paper scales each slice to this many pixels. Its slices were 236 to 500 mm wide.
_SLICE_PIXELS, _FIELDS_MM = 608, (236.0, 500.0)
_LAST_BACKBONE_LEVEL = 5
# Low, so that a precision-recall curve runs to its end.
_LEAST_BOX_SCORE, _MOST_BOXES = 0.02, 100
# Nodules do not overlap, so two boxes that share this much are on one nodule.
_SAME_BOX_IOU = 0.2
# The focal loss teaches a network to answer with about this root of the true odds.
_FOCAL_ROOT = 3


@dataclass(frozen=True, kw_only=True)
class RetinaNetConfig:
    # None scales each slice to 608 pixels, whatever its field of view.
    pixel_mm: float | None = None
    # A network that learned from resampled images is shown no finer detail than they had.
    detail_mm: float | None = None
    # The pyramid's first and last level. Level n has a stride of 2**n pixels.
    levels: tuple[int, int] = (3, 7)
    width: int = 256
    # In pixels, doubling with each level. A 5 mm nodule is 6 to 13 wide, and RetinaNet's usual least is 32.
    least_anchor: int = 12
    aspect_ratios: tuple[float, ...] = (0.5, 1.0, 2.0)
    # An anchor is background below the first IoU, and a nodule from the second.
    matching_ious: tuple[float, float] = (0.4, 0.5)
    # Slope and offset that take a nodule's evidence to the logit of its probability. Until they are fitted,
    # the offset allows roughly for how much rarer nodules are in a scan than on the training slices.
    calibration: tuple[float, float] = (1.0, -3.0)

    def probability(self, box_score: float) -> float:
        """That a stack of boxes whose best has this score is a nodule."""
        slope, offset = self.calibration
        evidence = _FOCAL_ROOT * torch.tensor(box_score, dtype=torch.float64).logit(1e-4)
        return (slope * evidence + offset).sigmoid().item()

    def pixel_for(self, field_mm: float) -> float:
        """The size of the network's pixels in a scan whose slices are this wide."""
        return self.pixel_mm or float(np.clip(field_mm, *_FIELDS_MM)) / _SLICE_PIXELS


def windowed(hu: Tensor) -> Tensor:
    """Map HU_RANGE to 0..1, clipped."""
    low, high = HU_RANGE
    return (hu.float().clamp(low, high) - low) / (high - low)


class RetinaNet(nn.Module):
    """Calls torchvision's parts one by one, since its `forward` would round the anchors to 16 bits."""

    def __init__(self, config: RetinaNetConfig, *, imagenet: bool = False) -> None:
        """`imagenet` starts the backbone from ImageNet's weights, which timm downloads."""
        import timm
        from torchvision.models import detection
        from torchvision.models.detection.anchor_utils import AnchorGenerator
        from torchvision.ops import feature_pyramid_network as pyramids

        super().__init__()
        first, last = config.levels
        self.config, self.stride = config, 2**last
        stages = range(first - 1, min(last, _LAST_BACKBONE_LEVEL))
        body: Any = timm.create_model(BACKBONE, pretrained=imagenet, features_only=True, out_indices=stages)
        channels = body.feature_info.channels()
        extra = pyramids.LastLevelP6P7(channels[-1], config.width) if last > _LAST_BACKBONE_LEVEL else None
        pyramid = pyramids.FeaturePyramidNetwork(channels, config.width, extra)
        sizes = [
            [config.least_anchor * 2 ** (level + third / 3) for third in range(3)]
            for level in range(last - first + 1)
        ]
        self.model = detection.RetinaNet(
            _Backbone(body, pyramid, config.width),
            num_classes=1,
            anchor_generator=AnchorGenerator(sizes, [config.aspect_ratios] * len(sizes)),
            bg_iou_thresh=config.matching_ious[0],
            fg_iou_thresh=config.matching_ious[1],
            score_thresh=_LEAST_BOX_SCORE,
            nms_thresh=_SAME_BOX_IOU,
            detections_per_img=_MOST_BOXES,
        )
        # torchvision's start passes so little signal through the heads that a short run is spent on it.
        for head in self.model.head.children():
            for block in head.conv:
                nn.init.kaiming_normal_(block[0].weight, nonlinearity="relu")
        nn.init.zeros_(self.model.head.regression_head.bbox_reg.weight)

    def images(self, hu: Tensor, spacing_mm: ArrayLike, pixel_mm: float) -> tuple[Tensor, NDArray]:
        """(n, h, w) HU as the network reads it, and the factors that take a box on `hu` to the images."""
        size_mm = np.multiply(hu.shape[1:], spacing_mm)
        values = hu[:, None].float()
        for step_mm in filter(None, (self.config.detail_mm, pixel_mm)):
            size = np.rint(size_mm / step_mm).clip(1).astype(int).tolist()
            values = functional.interpolate(values, size, mode="bilinear")
        padded = functional.pad(
            windowed(values[:, 0]), (0, -size[1] % self.stride, 0, -size[0] % self.stride)
        )
        return padded, np.tile(np.divide(size, hu.shape[1:])[::-1], 2)

    def forward(self, images: Tensor) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The heads' outputs, and each image's anchors. The images' sides are multiples of `stride`."""
        from torchvision.models.detection.image_list import ImageList

        model = self.model
        mean, deviation = map(images.new_tensor, (model.transform.image_mean, model.transform.image_std))
        colour = ((images[..., None] - mean) / deviation).movedim(-1, 1)
        levels = model.backbone(colour.to(next(self.parameters()).dtype))
        outputs = {name: values.float() for name, values in model.head(levels).items()}
        grids = [level[:0].float() for level in levels]
        return outputs, model.anchor_generator(ImageList(images, [images.shape[1:]] * len(images)), grids)

    def losses(self, images: Tensor, boxes: Sequence[Tensor], unknown: Tensor) -> dict[str, Tensor]:
        """Focal and L1 loss. An unmatched anchor that is centred on an `unknown` pixel counts neither way."""
        outputs, anchors = self(images)
        matches = [self.matches(*each) for each in zip(anchors, boxes, unknown, strict=True)]
        targets = [{"boxes": some, "labels": some.new_zeros(len(some), dtype=torch.long)} for some in boxes]
        return self.model.head.compute_loss(targets, outputs, anchors, matches)

    def matches(self, anchors: Tensor, boxes: Tensor, unknown: Tensor) -> Tensor:
        """For each anchor of one image, its box's index. Negative for background, or for neither."""
        from torchvision.ops import box_iou

        matcher = self.model.proposal_matcher
        background = anchors.new_full(anchors.shape[:1], matcher.BELOW_LOW_THRESHOLD, dtype=torch.long)
        matches = matcher(box_iou(boxes, anchors)) if len(boxes) else background
        x, y = ((anchors[:, :2] + anchors[:, 2:]) / 2).long().T
        return matches.masked_fill(unknown[y, x] & (matches < 0), matcher.BETWEEN_THRESHOLDS)

    @torch.inference_mode()
    def boxes(self, hu: NDArray, spacing_mm: ArrayLike, pixel_mm: float) -> list[NDArray[np.float64]]:
        """For each slice of (n, h, w) HU, rows of a box in its own pixels and the score, best first."""
        on_device = torch.from_numpy(hu.astype(np.float32)).to(next(self.parameters()).device)
        images, factors = self.images(on_device, spacing_mm, pixel_mm)
        outputs, anchors = self(images)
        inside = tuple(np.multiply(hu.shape[1:], factors[1::-1]).tolist())
        found = self.model.postprocess_detections(
            {name: [values] for name, values in outputs.items()}, [[a] for a in anchors], [inside] * len(hu)
        )
        rows = [np.c_[one["boxes"].cpu().numpy() / factors, one["scores"].cpu().numpy()] for one in found]
        # A box on the padding is cut to nothing.
        return [some[(some[:, 2:4] > some[:, :2]).all(1)] for some in rows]


class _Backbone(nn.Module):
    def __init__(self, body: nn.Module, pyramid: nn.Module, out_channels: int) -> None:
        super().__init__()
        self.body, self.pyramid, self.out_channels = body, pyramid, out_channels

    def forward(self, images: Tensor) -> list[Tensor]:
        stages = {str(number): stage for number, stage in enumerate(self.body(images))}
        return list(self.pyramid(stages).values())


def save_retinanet(path: Path, network: RetinaNet, preset: str) -> None:
    save_weights(path, network, role=ROLE, preset=preset, config=asdict(network.config))


def load_retinanet(path: Path) -> Loaded[RetinaNet]:
    return load_weights(path, role=ROLE, build=lambda config: RetinaNet(from_plain(RetinaNetConfig, config)))
