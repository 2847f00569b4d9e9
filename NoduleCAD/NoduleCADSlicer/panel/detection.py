"""Detect, progress, Cancel, and the line that says how things stand."""

from typing import Any

from NoduleCADLib.findings.model import Findings

from ..workstation import Workstation
from .controls import set_text
from .first_run import FirstRun
from .settings_tab import SettingsTab

_FAILURE_STYLE = "background: #b3261e; color: white; padding: 4px; border-radius: 3px"


class Detection:
    def __init__(self, ui: Any, workstation: Workstation, first_run: FirstRun, settings: SettingsTab) -> None:
        self._ui, self._workstation = ui, workstation
        self._first_run, self._settings = first_run, settings
        ui.detectButton.connect("clicked()", self._detect)
        ui.cancelButton.connect("clicked()", lambda: workstation.cancel())
        # The rows below would jump whenever the bar comes and goes.
        ui.statusLabel.minimumHeight = ui.cancelButton.sizeHint.height()

    def _detect(self) -> None:
        if self._first_run.install():
            self._workstation.detect(lung_mask=not self._settings.ui.wholeImageCheck.checked)

    def refresh(self) -> None:
        ui, workstation, client = self._ui, self._workstation, self._workstation.client
        busy = bool(set(client.calls) - {"start", "open", "ready"})
        ui.detectButton.enabled = workstation.case is not None and "detect" not in client.calls
        ui.detectButton.text = "Detect" if workstation.findings.min_score is None else "Detect again"
        ui.statusLabel.visible = not busy
        ui.progressBar.visible = ui.cancelButton.visible = busy
        ui.progressBar.format = client.stage
        ui.progressBar.value = round(100 * client.share)
        ui.statusLabel.text = workstation.message or workstation.comparison.notice or self._standing()
        style = _FAILURE_STYLE if workstation.failed else ""
        if ui.statusLabel.styleSheet != style:
            ui.statusLabel.styleSheet = style
        set_text(ui.notesLabel, "\n".join(f"\N{WARNING SIGN} {note}" for note in workstation.findings.notes))

    def _standing(self) -> str:
        workstation = self._workstation
        if workstation.case is None:
            return "Open a chest CT, or load the sample under Settings."
        if workstation.picker.mode == "point":
            return "Click the nodule in a slice view."
        if workstation.picker.mode == "box":
            return "Click two corners, then resize the box as needed."
        if workstation.case.hidden:
            return "Marks are hidden. Press H to show them."
        if workstation.findings.min_score is None and not workstation.findings.nodules:
            device = workstation.client.device_name
            return f"Not searched yet. The engine runs on: {device}." if device else "Not searched yet."
        return _tally(workstation.findings)


def _tally(findings: Findings) -> str:
    statuses = [nodule.review.status for nodule in findings.nodules]
    if not statuses:
        return "No marks at this sensitivity."
    words = {"accepted": "accepted", "rejected": "rejected", "unreviewed": "to review"}
    counts = ", ".join(f"{statuses.count(s)} {word}" for s, word in words.items() if s in statuses)
    searched = "" if findings.min_score is not None else " The scan is not searched yet."
    return f"{len(statuses)} mark{'s' * (len(statuses) > 1)}: {counts}.{searched}"
