"""The nodule segmenter: shared 3D features, projected in any plane and read by one 2D U-Net."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch import Tensor, nn

from ..findings.storage import from_plain
from ..settings import PLANES
from .features import Attention, FeatureBlock, StridedBlock
from .parallel_encoder import ParallelEncoder
from .projection import project, stack_slabs
from .unet import UNet
from .weights import Loaded, load_weights, save_weights, shipped_weights

if TYPE_CHECKING:
    from .resnest import ResNeStUNet

ROLE = "segmenter"
# Nodule voxels are rare. Logits start here, so that training does not spend its first steps learning that.
_PRIOR_LOGIT = -5.0
# Lets the first feature span the range of a logit while it stays on the scale of the other features.
_FIRST_LOOK_GAIN = 4.0


@dataclass(frozen=True, kw_only=True)
class SegmenterConfig:
    """Weight files may leave out a field, so a default must never change."""

    spacing_mm: float = 1.0
    # The planes that it is trained on.
    planes: tuple[str, ...] = PLANES
    # The kind of 3D block, and its width at each resolution. "normalised" is "plain" with batch norm.
    feature_block: Literal["plain", "normalised", "strided"] = "plain"
    feature_widths: tuple[int, ...] = (8, 16, 32)
    # With 0 there is no 3D block, and the CT alone is projected.
    feature_channels: int = 3
    attention: bool = False
    # Whether the CT is projected beside the features.
    reads_ct: bool = True
    # Whether the first feature is trained to be a rough nodule map.
    first_look: bool = True
    # "stack" gives the 2D network every slice of the thickest slab.
    projection: Literal["max", "stack"] = "max"
    half_widths: tuple[int, ...] = (2, 5, 8)
    backbone: Literal["unet", "resnest"] = "unet"
    unet_widths: tuple[int, ...] = (16, 32, 48, 64)
    # The four widths of the parallel 3D encoder, if the "resnest" backbone has one.
    encoder_widths: tuple[int, ...] = ()
    # Slices are read in tiles of this size, if given. A backbone that pools over its whole input must be
    # shown as much as it saw in training.
    window: int | None = None
    # Whether likely marks are read again in mirror images.
    mirrors: bool = False
    # How much a mark's volume adds to its evidence. A network taught by pixels alone needs 1, since the false
    # marks that it is sure of are mostly small. One that is also taught by marks needs 0.
    volume_power: float = 1.0
    # Slope and offset that take a candidate's evidence to the logit of its probability.
    calibration: tuple[float, float] = (1.0, 0.0)


class Segmenter(nn.Module):
    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config = config
        self.block = _block(config)
        self.attention = Attention(config.feature_channels) if config.attention else nn.Identity()
        self.encoder = (
            ParallelEncoder(config.encoder_widths, config.half_widths, attention=config.attention)
            if config.encoder_widths
            else None
        )
        slices = len(config.half_widths) + 1 if config.projection == "max" else 2 * config.half_widths[-1] + 1
        inputs = (config.feature_channels + config.reads_ct) * slices
        self.unet: UNet | ResNeStUNet
        if config.backbone == "resnest":
            from . import resnest

            sides = self.encoder.outputs if self.encoder else ()
            self.unet = resnest.ResNeStUNet(inputs, config.unet_widths, sides)
        else:
            self.unet = UNet(inputs, config.unet_widths)
        self.stride = max(self.block.stride if self.block else 1, self.unet.stride)
        # A bound on how far, in voxels, a feature on the grid of `stride` looks.
        self.reach = self.block.reach + config.attention * Attention.reach if self.block else 0

    def features(self, ct: Tensor) -> Tensor:
        """Normalised CT (batch, d, h, w) to (batch, d, h, w, channels): the learned features, then the CT."""
        ct = (3 * ct - 1)[..., None]  # centred between lung and soft tissue
        if self.block is None:
            return ct
        learned = self.attention(self.block(ct.movedim(-1, 1))).movedim(1, -1)
        return torch.cat([learned, ct.to(learned.dtype)], -1)

    def first_look(self, features: Tensor) -> Tensor:
        """A rough nodule logit for each voxel, if the configuration has a first look."""
        return features[..., 0] * _FIRST_LOOK_GAIN + _PRIOR_LOGIT

    def forward(self, features: Tensor, axis: int, positions: range) -> Tensor:
        """Nodule logits of these slices across `axis`, shaped like the volume with only those slices left."""
        read = features if self.config.reads_ct else features[..., :-1]
        if self.config.projection == "max":
            slabs = project(read, axis, positions, self.config.half_widths)
        else:
            slabs = stack_slabs(read, axis, positions, self.config.half_widths[-1])
        sides = self.encoder(features[..., -1], axis, positions) if self.encoder else ()
        logits = self.unet(slabs.flatten(0, 1).movedim(-1, 1), *sides) + _PRIOR_LOGIT
        return logits.unflatten(0, slabs.shape[:2]).movedim(1, axis + 1)


def _block(config: SegmenterConfig) -> FeatureBlock | StridedBlock | None:
    widths, channels = config.feature_widths, config.feature_channels
    if not channels:
        return None
    if config.feature_block == "strided":
        return StridedBlock(widths, channels)
    return FeatureBlock(widths, channels, batch_norm=config.feature_block == "normalised")


def save_segmenter(path: Path, network: Segmenter, preset: str) -> None:
    save_weights(path, network, role=ROLE, preset=preset, config=asdict(network.config))


def load_segmenter(path: Path | None = None) -> Loaded[Segmenter]:
    """The segmenter in this file, or the shipped one."""

    def build(config: dict[str, Any]) -> Segmenter:
        return Segmenter(from_plain(SegmenterConfig, config))

    return load_weights(path or shipped_weights(ROLE), role=ROLE, build=build)
