"""The words in which findings are shown, the same in the panel and in every report."""

import math
from collections.abc import Iterable

from .description import EDICNET_ATTRIBUTES
from .model import Nodule

ATTRIBUTE_NAMES = {
    "diameter": "Diameter",
    "consistency": "Type",
    "margin": "Margin",
    "spiculation": "Spiculation",
    "lobulation": "Lobulation",
    "calcification": "Calcification",
    "sphericity": "Shape",
    "subtlety": "Subtlety",
}
CLASS_NAMES = {
    "up_to_10_mm": "Up to 10 mm",
    "10_to_20_mm": "10 to 20 mm",
    "over_20_mm": "Over 20 mm",
    "solid": "Solid",
    "part_solid": "Part-solid",
    "ground_glass": "Ground-glass",
    "sharp": "Sharp",
    "poorly_defined": "Poorly defined",
    "absent": "Absent",
    "present": "Present",
    "round": "Round",
    "elongated": "Elongated",
    "obvious": "Obvious",
    "subtle": "Subtle",
    "subsolid": "Subsolid",
    "smooth": "Smooth",
    "not_smooth": "Not smooth",
}
LOBE_NAMES = {
    "right_upper": "Right upper lobe",
    "right_middle": "Right middle lobe",
    "right_lower": "Right lower lobe",
    "left_upper": "Left upper lobe",
    "left_lower": "Left lower lobe",
}
CHANGE_NAMES = {
    "baseline": "Baseline",
    "stable": "Stable",
    "slowly_growing": "Slowly growing",
    "new": "New",
    "growing": "Growing",
}
GUIDELINE_NAMES = {
    "lung_rads": "Lung-RADS v2022 (screening)",
    "fleischner": "Fleischner 2017 (incidental)",
}
STATUS_NAMES = {"unreviewed": "Unreviewed", "accepted": "Accepted", "rejected": "Rejected"}

# An attribute that moves the malignancy rating by less than this is not worth a mention.
_LEAST_EFFECT = 0.02
_MENTIONED_AT_MOST = 3
_SUSPICION, _LAB_LABELS = "from radiologists' suspicion, not from pathology", "from a lab's own labels"


def nodule_name(nodule: Nodule) -> str:
    return f"N{nodule.id}"


def model_class(nodule: Nodule, attribute: str) -> str:
    probabilities = nodule.rating.attributes[attribute]
    return max(probabilities, key=probabilities.__getitem__)


def class_of(nodule: Nodule, attribute: str) -> str:
    """The reader's class if they gave one, or else the model's."""
    return nodule.review.overrides.get(attribute) or model_class(nodule, attribute)


def side_of_nodule(nodule: Nodule) -> str | None:
    """The reader's lobe outranks the measured side."""
    return nodule.review.lobe.partition("_")[0] if nodule.review.lobe else nodule.measurements.side


def location(nodule: Nodule) -> str:
    if nodule.review.lobe:
        return LOBE_NAMES[nodule.review.lobe]
    side = nodule.measurements.side
    return f"{side.capitalize()} lung" if side else "Side not determined"


def rounded(value: float, decimals: int = 1) -> float:
    """Halves go up, as on paper. `round` would take 8.5 down to 8, and across a threshold."""
    return math.floor(round(value * 10**decimals, 6) + 0.5) / 10**decimals


def mean_of_axes_mm(nodule: Nodule) -> float:
    """The mean diameter from the axes as they are printed, so that a reader can check it."""
    return (rounded(nodule.measurements.long_axis_mm) + rounded(nodule.measurements.short_axis_mm)) / 2


def diameter_text(nodule: Nodule) -> str:
    return f"{rounded(mean_of_axes_mm(nodule)):.1f} mm"


def size_text(nodule: Nodule) -> str:
    sizes = nodule.measurements
    return f"{rounded(sizes.long_axis_mm):.1f} x {rounded(sizes.short_axis_mm):.1f} mm"


def percent(share: float, decimals: int = 0) -> str:
    """Never 0% or 100%, which would read as certainty."""
    step = 10**-decimals
    value = rounded(100 * share, decimals)
    kept = min(max(value, step), 100 - step)
    return f"{'<' if value < kept else '>' if value > kept else ''}{kept:.{decimals}f}%"


def malignancy_label(nodules: Iterable[Nodule]) -> str:
    """Says what these nodules' ratings were learned from."""
    sources = {_LAB_LABELS if nodule.rating.own_labels else _SUSPICION for nodule in nodules} or {_SUSPICION}
    return f"Malignancy rating (learned {', or '.join(sorted(sources))})"


def explanation(nodule: Nodule) -> str:
    """One sentence on what moved the malignancy rating most. It speaks of the model's own classes."""
    if readings := [
        _reading(nodule, name) for name in EDICNET_ATTRIBUTES if name in nodule.rating.attributes
    ]:
        return f"EDICNet's HSCNN reads it as {listing(readings)}. It does not tell their effects."
    effects = sorted(nodule.rating.explanation.items(), key=lambda item: -abs(item[1]))[:_MENTIONED_AT_MOST]
    clauses = []
    for verb, sign in (("raised", 1), ("lowered", -1)):
        names = [_cause(nodule, name, sign) for name, effect in effects if sign * effect >= _LEAST_EFFECT]
        if names:
            clauses.append(f"{verb} by {listing(names)}")
    return f"The rating is {', and '.join(clauses)}." if clauses else "No attribute moves the rating much."


def _reading(nodule: Nodule, attribute: str) -> str:
    rated = model_class(nodule, attribute)
    return f"{CLASS_NAMES[rated].lower()} ({percent(nodule.rating.attributes[attribute][rated])})"


def _cause(nodule: Nodule, attribute: str, sign: int) -> str:
    name, rated = ATTRIBUTE_NAMES[attribute].lower(), model_class(nodule, attribute)
    # The rating reads probabilities, so a sign that is more likely absent than not can still count.
    if rated == "absent" and sign == (-1 if attribute == "calcification" else 1):
        return f"possible {name}"
    return name if attribute == "diameter" else f"{name} ({CLASS_NAMES[rated].lower()})"


def listing(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
