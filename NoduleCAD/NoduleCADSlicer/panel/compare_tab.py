"""The controls for projections and probabilities."""

from NoduleCADLib.settings import PLANES

from ..workstation import Workstation
from .controls import Choice, load_ui, silently

_OVERLAYS: dict[str | None, str] = {
    None: "None",
    "mip": "Plain MIP",
    "learned": "Learned projection",
    "mean": "Probability, mean of the planes",
}
_OVERLAYS |= {plane: f"Probability, {plane} plane" for plane in PLANES}
# A slab reaches as far to either side of its slice, on a grid of 1 mm.
_THICKNESS_STEP_MM = 2


class CompareTab:
    def __init__(self, workstation: Workstation) -> None:
        self.widget, self.ui = load_ui("CompareTab")
        self._workstation = workstation
        ui, show = self.ui, workstation.compare
        self._plane = Choice(ui.planeCombo, {p: p.capitalize() for p in PLANES}, lambda p: show(plane=p))
        self._channel = Choice(ui.channelCombo, {}, lambda channel: show(channel=channel))
        self._overlay = Choice(ui.overlayCombo, _OVERLAYS, lambda overlay: show(overlay=overlay))
        self._help = ui.compareHelp.text
        ui.sideBySideButton.connect("clicked(bool)", lambda on: show(side_by_side=on))
        ui.thicknessSlider.connect("sliderMoved(int)", self._show_thickness)
        ui.thicknessSlider.connect("valueChanged(int)", lambda at: show(thickness_mm=at * _THICKNESS_STEP_MM))
        ui.opacitySlider.connect("valueChanged(int)", lambda percent: show(opacity=percent / 100))

    def refresh(self) -> None:
        ui, comparison = self.ui, self._workstation.comparison
        display, best = comparison.display, comparison.best_channel
        self.widget.enabled = self._workstation.case is not None
        ui.sideBySideButton.checked = display.side_by_side
        self._plane.show(display.plane)
        others = {c: f"Feature {c + 1}" for c in range(comparison.channel_count) if c != best}
        absent = self._workstation.client.absent_layers
        first = f"Feature {best + 1}" + " (shows nodules best)" * comparison.best_is_trained
        self._channel.set_labels({None: "None in this model" if "learned" in absent else first, **others})
        ui.channelCombo.enabled = "learned" not in absent
        ui.compareHelp.text = absent.get("learned", self._help)
        self._overlay.set_labels({name: label for name, label in _OVERLAYS.items() if name not in absent})
        self._channel.show(None if display.channel == best else display.channel)
        self._overlay.show(display.overlay)
        if not ui.thicknessSlider.sliderDown:
            with silently(ui.thicknessSlider) as slider:
                slider.value = display.thickness_mm // _THICKNESS_STEP_MM
            self._show_thickness(slider.value)
        with silently(ui.opacitySlider) as slider:
            slider.value = round(100 * display.opacity)
        ui.opacitySlider.enabled = display.overlay is not None

    def _show_thickness(self, position: int) -> None:
        self.ui.thicknessLabel.text = f"{position * _THICKNESS_STEP_MM} mm"
