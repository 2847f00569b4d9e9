"""The selected nodule: its measurements, its rating, and why."""

from typing import Any

import qt

from NoduleCADLib.findings import terms
from NoduleCADLib.findings.description import ATTRIBUTES
from NoduleCADLib.findings.model import Nodule

from ..workstation import Workstation
from .controls import Choice, load_ui

_RAISES, _LOWERS = "#d9480f", "#1c7ed6"
_BAR_STYLE = (
    "QProgressBar {{border: 1px solid palette(mid); border-radius: 2px; background: palette(base)}}"
    "QProgressBar::chunk {{background: rgba({}, 120)}}"
)


class NoduleTab:
    def __init__(self, workstation: Workstation) -> None:
        self.widget, self.ui = load_ui("NoduleTab")
        self._workstation = workstation
        self._nodule: Nodule | None = None
        self.ui.malignancyBar.styleSheet = _BAR_STYLE.format("230, 90, 40")
        self._rows = [
            _AttributeRow(self.ui.attributeGrid, row, a, self) for row, a in enumerate(ATTRIBUTES, 1)
        ]
        self.ui.details.visible = False

    def override(self, attribute: str, choice: str | None) -> None:
        if self._nodule:
            self._workstation.override(self._nodule.id, attribute, choice)

    def refresh(self) -> None:
        nodule, ui = self._workstation.selected, self.ui
        if nodule is self._nodule:
            return
        self._nodule = nodule
        ui.emptyLabel.visible, ui.details.visible = nodule is None, nodule is not None
        if nodule is None:
            return
        sizes = nodule.measurements
        where = [f"{terms.nodule_name(nodule)}: {terms.location(nodule)}", f"image {sizes.slice_number}"]
        ui.titleLabel.text = ", ".join(
            filter(None, [*where, "outline edited" * nodule.review.outline_edited])
        )
        ui.sizesLabel.text = (
            f"{terms.size_text(nodule)},  "
            f"{sizes.volume_mm3:,.0f} mm\N{SUPERSCRIPT THREE},  mean {sizes.mean_hu:.0f} HU,  "
            + (
                f"solid part {terms.rounded(sizes.solid_diameter_mm):.1f} mm"
                if sizes.solid_diameter_mm
                else "no solid part"
            )
        )
        ui.malignancyLabel.text = terms.malignancy_label([nodule])
        ui.malignancyBar.value = round(100 * nodule.rating.malignancy)
        ui.malignancyBar.format = terms.percent(nodule.rating.malignancy)
        ui.explanationLabel.text = terms.explanation(nodule)
        for row in self._rows:
            row.show(nodule)


class _AttributeRow:
    def __init__(self, grid: Any, row: int, attribute: str, tab: NoduleTab) -> None:
        self._attribute = attribute
        self._bar, self._effect, combo = qt.QProgressBar(), qt.QLabel(), qt.QComboBox()
        self._bar.objectName, combo.objectName = f"{attribute}Bar", f"{attribute}Combo"
        self._bar.alignment = qt.Qt.AlignCenter
        self._bar.styleSheet = _BAR_STYLE.format("80, 150, 220")
        self._bar.maximumHeight = combo.maximumHeight = 22
        self._effect.minimumWidth = 44
        combo.toolTip = "Your own reading. The model's is kept beside it."
        labels: dict[str | None, str] = {None: "As the model"}
        labels |= {name: terms.CLASS_NAMES[name] for name in ATTRIBUTES[attribute]}
        self._choice = Choice(combo, labels, lambda choice: tab.override(attribute, choice))
        for column, widget in enumerate(
            (qt.QLabel(terms.ATTRIBUTE_NAMES[attribute]), self._bar, self._effect, combo)
        ):
            grid.addWidget(widget, row, column)

    def show(self, nodule: Nodule) -> None:
        shares = nodule.rating.attributes[self._attribute]
        likeliest = terms.model_class(nodule, self._attribute)
        self._bar.format = f"{terms.CLASS_NAMES[likeliest]}  {terms.percent(shares[likeliest])}"
        self._bar.value = round(100 * shares[likeliest])
        self._bar.toolTip = "\n".join(
            f"{terms.CLASS_NAMES[c]}: {terms.percent(p)}" for c, p in shares.items()
        )
        points = round(100 * nodule.rating.explanation.get(self._attribute, 0))
        arrow, ink = ("\u25b2", _RAISES) if points > 0 else ("\u25bc", _LOWERS)
        nothing = "0" if nodule.rating.explanation else ""
        self._effect.text = f'<span style="color:{ink}">{arrow} {abs(points)}</span>' if points else nothing
        self._choice.show(nodule.review.overrides.get(self._attribute))
