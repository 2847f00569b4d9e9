"""Running the segmenter over a volume of any size."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .clusters import clusters, true_voxels
from .errors import InputError
from .networks.blocks import for_inference
from .networks.segmenter import Segmenter
from .resample import normalise
from .settings import PLANES
from .volume import Box, Volume

# Stage text, and the share of the work that is done.
Progress = Callable[[str, float], None]

# The first plane is read wherever the first look gives at least this probability.
FIRST_LOOK_THRESHOLD = 0.4
# The others are read where the first gives at least this. It clears most of what the first look saw.
FIRST_PLANE_THRESHOLD = 0.2
# Voxels read around what the first look saw, and the least context that the U-Net gets beyond them.
_MARGIN, CONTEXT = 2, 14
# These bound the memory: the voxels whose features are held, the bytes of one layer of the 3D block, and the
# values of the U-Net's first layer.
SECTION_VOXELS, BLOCK_BYTES, UNET_VALUES = 64_000_000, 416_000_000, 9_600_000
# Pixels on each side of a tile that are seen and not kept.
_TILE_CONTEXT = 8
# More than the segmenter can see in any direction.
_FULL_CONTEXT = 64


def no_progress(stage: str, share: float) -> None:
    pass


class Inference:
    """A segmenter made ready for one device and precision. Its inputs are HU at the segmenter's spacing."""

    def __init__(self, network: Segmenter, device: torch.device, dtype: torch.dtype) -> None:
        self.network = for_inference(copy.deepcopy(network), device, dtype)
        self.device, self.dtype = device, dtype

    def trained(self, planes: Sequence[str]) -> list[str]:
        """Those of `planes` that the segmenter can read."""
        known = self.network.config.planes
        if not set(planes) & set(known):
            raise InputError(f"This segmenter reads {' and '.join(known)} slices, not {' or '.join(planes)}")
        return [plane for plane in planes if plane in known]

    @torch.inference_mode()
    def features(self, hu: NDArray) -> Tensor:
        """(d, h, w, channels), each size rounded up to the network's stride."""
        stride = self.network.stride
        padded = np.pad(hu, [(0, -n % stride) for n in hu.shape], mode="edge")
        ct = torch.from_numpy(padded).to(self.device)
        features = ct.new_empty((*ct.shape, self.network.config.feature_channels + 1), dtype=self.dtype)
        block = self.network.block
        voxels = BLOCK_BYTES // (block.width if block else 1) // self.dtype.itemsize
        overlap = math.ceil(self.network.reach / stride) * stride
        for outer, inner, target in _pieces(ct.shape, voxels, overlap, stride):
            features[target] = self.network.features(normalise(ct[outer])[None].to(self.dtype))[0, inner]
        return features

    @torch.inference_mode()
    def plane(
        self, features: Tensor, plane: str, box: Box, context: int = _FULL_CONTEXT
    ) -> NDArray[np.float32]:
        """One plane's nodule probability inside `box`, seeing at least `context` voxels around it."""
        axis = PLANES.index(plane)
        positions = range(box[axis].start, box[axis].stop)
        runs = [self._windows(span, n, context) for span, n in zip(box, features.shape, strict=False)]
        runs[axis] = [(slice(None),) * 3]
        logits = features.new_empty([span.stop - span.start for span in box], dtype=torch.float32)
        for tile in itertools.product(*runs):
            window, inner, target = zip(*tile, strict=True)
            seen = features[window]
            pixels = math.prod(seen.shape[:3]) // seen.shape[axis]
            batch = max(1, UNET_VALUES // self.network.config.unet_widths[0] // pixels)
            parts = [
                self.network(seen[None], axis, positions[i : i + batch])[0][inner]
                for i in range(0, len(positions), batch)
            ]
            logits[target] = torch.cat(parts, axis)
        return logits.sigmoid_().cpu().numpy()

    def _windows(self, span: slice, length: int, context: int) -> list[tuple[slice, slice, slice]]:
        """Along one axis of a slice: what the U-Net sees, the part that is kept, and its place in `span`."""
        stride, size = self.network.stride, self.network.config.window
        step = size - 2 * _TILE_CONTEXT if size else span.stop - span.start
        windows = []
        for low in range(span.start, span.stop, step):
            high = min(low + step, span.stop)
            if size:
                start = max(0, min(low - _TILE_CONTEXT, length - size))
                stop = start + size
            else:
                # On the stride, so that a voxel's result does not depend on which box it is read in.
                start = max(0, (low - context) // stride * stride)
                stop = math.ceil((high + context) / stride) * stride
            windows.append(
                (
                    slice(start, stop),
                    slice(low - start, high - start),
                    slice(low - span.start, high - span.start),
                )
            )
        return windows

    def probability(
        self,
        hu: Volume,
        *,
        planes: Sequence[str] = PLANES,
        exhaustive: bool = False,
        region: Volume | None = None,
        least_voxels: int = 1,
        progress: Progress = no_progress,
    ) -> Volume:
        """The mean probability of those `planes` that the segmenter was trained on.

        Unless `exhaustive`, a segmenter with a first look leaves it at 0 except where that sees a blob of
        `least_voxels` or more that touches the mask `region`, and the first plane does not clear it.
        """
        planes = self.trained(planes)
        exhaustive = exhaustive or not self.network.config.first_look
        shape = hu.array.shape
        mean = np.zeros(shape, np.float32)
        sections = list(_pieces(shape, SECTION_VOXELS, _FULL_CONTEXT, self.network.stride))
        for done, (outer, inner, _) in enumerate(sections):
            progress("Computing 3D features", done / len(sections))
            section = hu.crop((outer, slice(None), slice(None)))
            features = self.features(section.array)
            whole = (inner, *(slice(0, n) for n in shape[1:]))
            boxes = (
                [whole] if exhaustive else self._suspect_boxes(features, whole, section, region, least_voxels)
            )
            context = _FULL_CONTEXT if exhaustive else CONTEXT
            sums = [(box, np.zeros((), np.float32)) for box in boxes]
            for step, plane in enumerate(planes, 1):
                progress(f"Reading the {plane} plane", (done + step / (len(planes) + 1)) / len(sections))
                sums = [(box, total + self.plane(features, plane, box, context)) for box, total in sums]
                sums = [
                    (box, total) for box, total in sums if exhaustive or total.max() >= FIRST_PLANE_THRESHOLD
                ]
            for box, total in sums:
                mean[outer][box] = total / len(planes)
        return hu.with_array(mean)

    @torch.inference_mode()
    def _suspect_boxes(
        self, features: Tensor, within: Box, grid: Volume, region: Volume | None, least_voxels: int
    ) -> list[Box]:
        least = math.log(FIRST_LOOK_THRESHOLD / (1 - FIRST_LOOK_THRESHOLD))
        low, high = np.array([(s.start, s.stop) for s in within]).T
        voxels = true_voxels((self.network.first_look(features[within]) > least).cpu().numpy()) + low
        boxes, pixels = [], 0
        for group in clusters(voxels, cell=2 * _MARGIN):
            if len(group) >= least_voxels and (region is None or region.values_at(grid.to_lps(group)).any()):
                starts, stops = (
                    np.maximum(group.min(0) - _MARGIN, low),
                    np.minimum(group.max(0) + _MARGIN + 1, high),
                )
                boxes.append(tuple(map(slice, starts.tolist(), stops.tolist())))
                size = (stops - starts).mean()
                pixels += size * (size + 2 * CONTEXT + self.network.stride) ** 2
        # In a lung full of disease, the boxes' context would cost more than reading everything once.
        return boxes if pixels < math.prod(high - low) else [within]


def _pieces(
    shape: Sequence[int], voxels: int, overlap: int, stride: int
) -> Iterator[tuple[slice, slice, slice]]:
    """Cut axis 0 into runs of about `voxels`. Yields a run with its overlap, its place in that, the run."""
    length, most = shape[0], voxels // (shape[1] * shape[2])
    count = 1 if length <= most else math.ceil(length / max(most - 2 * overlap, overlap))
    step = math.ceil(length / count / stride) * stride
    for start in range(0, length, step):
        stop, first = min(start + step, length), max(0, start - overlap)
        yield slice(first, stop + overlap), slice(start - first, stop - first), slice(start, stop)
