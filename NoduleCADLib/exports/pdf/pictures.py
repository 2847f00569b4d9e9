"""Key images. Each is grey pixels, and marks in shares of its width and height for the template to draw."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...findings.model import Nodule
from ...findings.terms import nodule_name
from ...patches import extent_mm, values_on
from ...reading.hounsfield import AIR_HU
from ...scan import Scan
from ...volume import Volume

if TYPE_CHECKING:
    from ..reports import Features

LUNG_WIDTH_HU, LUNG_LEVEL_HU = 1500, -600
SLAB_MM = 10

_LUNG_WINDOW = (LUNG_LEVEL_HU - LUNG_WIDTH_HU / 2, LUNG_LEVEL_HU + LUNG_WIDTH_HU / 2)
_PIXELS = 320
_CLOSE_UP_MM = 45.0
_PROJECTION_MM = 100.0
_CLEARANCE_MM = 3.0

# For each plane, the scan's axes that run through the page, down it and to the right, and their signs.
_PLANES = {
    "axial": ([0, 1, 2], [1, 1, 1]),
    "coronal": ([1, 0, 2], [1, -1, 1]),
    "sagittal": ([2, 0, 1], [1, -1, 1]),
}
# What lies at the top and at the left.
_SIDES = {"axial": "AR", "coronal": "SR", "sagittal": "SA"}


@dataclass(frozen=True, kw_only=True)
class Picture:
    caption: str
    # The rows of a square.
    grey: bytes
    width_mm: float
    sides: str
    # Each is x, y, radius and label.
    rings: list[tuple[float, float, float, str]] = field(default_factory=list)
    # Each is the x and y of both ends.
    callipers: list[list[list[float]]] = field(default_factory=list)
    # The radius at which four ticks stand around the centre; 0 for none.
    ticks: float = 0.0


def overview(scan: Scan, nodules: list[tuple[Nodule, Volume]]) -> Picture:
    """The whole scan from the front, like a radiograph, with a ring on each nodule."""
    hu = scan.hu
    size_mm = hu.spacing_mm * hu.array.shape
    view = _view(hu, "coronal", _middle(hu), float(size_mm[[0, 2]].max()), pixels=2 * _PIXELS)
    density = hu.array[:, ::4].clip(AIR_HU, 500).mean(1, dtype=np.float32, keepdims=True)
    flat = Volume(np.repeat(density, 3, axis=1), hu.index_to_lps.copy())
    flat.index_to_lps[:3, 3] += _middle(hu) - _middle(flat)
    window = (float(density.min()), float(np.quantile(density, 0.99)))
    return Picture(
        caption="Coronal average of the whole scan",
        grey=_grey(values_on(view, flat, AIR_HU)[0], window),
        width_mm=_width_mm(view),
        sides=_SIDES["coronal"],
        rings=[_ring(view, nodule, mask, nodule_name(nodule)) for nodule, mask in nodules],
    )


def key_images(scan: Scan, nodule: Nodule, mask: Volume, features: "Features") -> list[Picture | None]:
    """The whole slice, three close-ups, and the plain and learned projections of one slab.

    The last is None for a model without learned features.
    """
    hu, sizes = scan.hu, nodule.measurements
    measured_at = np.mean(sizes.long_axis_ends_lps_mm, axis=0)
    centre, extent = _middle(mask), extent_mm(mask)
    normal = hu.axes[:, 0]

    def on_measured_slice(point: NDArray[np.float64]) -> NDArray[np.float64]:
        return point + normal * ((measured_at - point) @ normal)

    whole = _view(hu, "axial", on_measured_slice(_middle(hu)), max(hu.spacing_mm[1:] * hu.array.shape[1:]))
    width_mm = max(_CLOSE_UP_MM, 2 * extent)
    axial = _view(hu, "axial", on_measured_slice(centre), width_mm)
    ends = (sizes.long_axis_ends_lps_mm, sizes.short_axis_ends_lps_mm)
    slab = _view(hu, "axial", on_measured_slice(centre), max(_PROJECTION_MM, 2 * extent), slab_mm=SLAB_MM)
    learned = features(scan, hu.box_around(slab.corners_lps_mm()))

    def picture(caption: str, plane: str, view: Volume, grey: bytes | None = None) -> Picture:
        return Picture(
            caption=caption,
            grey=grey or _grey(values_on(view, hu, AIR_HU).max(0), _LUNG_WINDOW),
            width_mm=_width_mm(view),
            sides=_SIDES[plane],
            rings=[_ring(view, nodule, mask, "")] if view is whole else [],
            callipers=[_shares(view, pair).tolist() for pair in ends] if view is axial else [],
            ticks=0.0 if view is whole or view is axial else (extent / 2 + _CLEARANCE_MM) / _width_mm(view),
        )

    def projected(feature: Volume) -> bytes:
        low, high = float(np.median(feature.array)), float(feature.array.max())
        return _grey(values_on(slab, feature, low).max(0), (low, high))

    return [
        picture(f"Image {sizes.slice_number}", "axial", whole),
        picture("Axial, with callipers", "axial", axial),
        picture("Coronal", "coronal", _view(hu, "coronal", centre, width_mm)),
        picture("Sagittal", "sagittal", _view(hu, "sagittal", centre, width_mm)),
        picture(f"MIP, {SLAB_MM} mm", "axial", slab),
        picture("Learned projection", "axial", slab, projected(learned[0])) if learned else None,
    ]


def _view(
    hu: Volume,
    plane: str,
    centre_lps_mm: ArrayLike,
    width_mm: float,
    *,
    slab_mm: float = 0,
    pixels: int = _PIXELS,
) -> Volume:
    """An empty square grid, laid as a radiologist hangs that plane. A slab has each slice that it holds."""
    order, signs = _PLANES[plane]
    step_mm = hu.spacing_mm[order[0]]
    shape = (2 * round(slab_mm / 2 / step_mm) + 1, pixels, pixels)
    matrix = np.eye(4)
    matrix[:3, :3] = hu.axes[:, order] * signs * [step_mm, width_mm / pixels, width_mm / pixels]
    matrix[:3, 3] = np.asarray(centre_lps_mm) - matrix[:3, :3] @ (np.array(shape) - 1) / 2
    return Volume(np.broadcast_to(False, shape), matrix)


def _middle(volume: Volume) -> NDArray[np.float64]:
    return volume.corners_lps_mm().mean(0)


def _width_mm(view: Volume) -> float:
    return float(view.spacing_mm[2] * view.array.shape[2])


def _shares(view: Volume, lps_mm: ArrayLike) -> NDArray[np.float64]:
    return (view.to_index(lps_mm)[..., :0:-1] + 0.5) / view.array.shape[2]


def _ring(view: Volume, nodule: Nodule, mask: Volume, label: str) -> tuple[float, float, float, str]:
    x, y = _shares(view, _middle(mask)).tolist()
    return x, y, (nodule.measurements.long_axis_mm / 2 + 2 * _CLEARANCE_MM) / _width_mm(view), label


def _grey(values: NDArray, window: tuple[float, float]) -> bytes:
    return np.interp(values, window, (0, 255)).round().astype(np.uint8).tobytes()
