"""The segmenters that can be trained: the shipped one, the paper's, and the paper's at compact size."""

from dataclasses import dataclass, replace

from NoduleCADLib.networks.segmenter import SegmenterConfig

from ..loop import Schedule


@dataclass(frozen=True, kw_only=True)
class Preset:
    config: SegmenterConfig
    schedule: Schedule
    # The side of a training cube in voxels, and of the fewer ones that every few steps take, for masses.
    cube: int = 32
    large_cube: int = 48
    # Whether nodules are blended into other lungs and other scanners are imitated.
    synthetic: bool = True


_COMPACT = Preset(
    config=SegmenterConfig(
        feature_block="strided", feature_widths=(32, 48, 64), mirrors=True, volume_power=0.0
    ),
    schedule=Schedule(steps=12_000, batch_size=16, learning_rate=6e-3, weight_decay=0.05, optimiser="muon"),
)

_PAPER = Preset(
    config=SegmenterConfig(
        spacing_mm=0.8,
        feature_block="normalised",
        feature_widths=(32,),
        feature_channels=4,
        reads_ct=False,
        first_look=False,
        half_widths=(3, 6, 10),
        backbone="resnest",
        unet_widths=(64, 128, 256, 512),
        window=64,
        volume_power=0.0,
    ),
    schedule=Schedule(
        steps=100_000, batch_size=16, learning_rate=5e-4, weight_decay=0, annealed=False, averaging_share=0.01
    ),
    cube=64,
    large_cube=64,
    synthetic=False,
)
_PAPER_ENCODER = (32, 64, 96, 128)

# Without a first look, which only a learned feature can be, so that every variant has the same loss.
_ABLATED = Preset(
    config=replace(_COMPACT.config, first_look=False, mirrors=False),
    schedule=replace(_COMPACT.schedule, steps=1000),
)


def _like(preset: Preset, **changes: object) -> Preset:
    return replace(preset, config=replace(preset.config, **changes))  # type: ignore[arg-type]


_NO_ENCODER = _like(_ABLATED, feature_block="plain", feature_widths=(8,))

SEGMENTERS = {
    "compact": _COMPACT,
    "maxmip": _PAPER,
    "attentionmip": _like(_PAPER, attention=True),
    "maxmip-enc": _like(_PAPER, encoder_widths=_PAPER_ENCODER),
    "attentionmip-enc": _like(_PAPER, encoder_widths=_PAPER_ENCODER, attention=True),
    # Slabs of 5.6, 10.4 and 15.2 mm are the nearest to the paper's 5, 10 and 15.
    "mip": _like(_PAPER, feature_channels=0, reads_ct=True, half_widths=(3, 6, 9)),
    "naive": _like(_PAPER, feature_channels=0, reads_ct=True, projection="stack"),
    "maxmip-unet": _like(_PAPER, backbone="unet", unet_widths=(64, 128, 256, 512, 1024), window=None),
    "compact-mip": _like(_ABLATED, feature_channels=0),
    "compact-naive": _like(_ABLATED, feature_channels=0, projection="stack"),
    "compact-maxmip": _NO_ENCODER,
    "compact-attentionmip": _like(_NO_ENCODER, attention=True),
    "compact-maxmip-enc": _ABLATED,
    "compact-attentionmip-enc": _like(_ABLATED, attention=True),
}
