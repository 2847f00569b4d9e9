"""The engine's device, weights and Python."""

from dataclasses import replace
from typing import Any

import qt

from .. import sample
from ..workstation import Workstation
from .controls import Choice, load_ui

_DEVICES = {"auto": "GPU if there is one", "cpu": "CPU", "cuda": "GPU (CUDA)"}
# Each preference that is a path, and the files that its dialog shows.
_PATHS = dict.fromkeys(("model", "outliner", "rater"), "Weights (*.safetensors)") | {"python": ""}


class SettingsTab:
    def __init__(self, workstation: Workstation) -> None:
        self.widget, self.ui = load_ui("SettingsTab")
        self._workstation = workstation
        ui = self.ui
        self._device = Choice(ui.deviceCombo, _DEVICES, lambda device: self._set("device", device))
        for key, file_filter in _PATHS.items():
            self._wire_path(key, getattr(ui, f"{key}Edit"), getattr(ui, f"{key}Button"), file_filter)
        ui.sampleButton.connect("clicked()", lambda: workstation.set_volume(sample.load()))

    def refresh(self) -> None:
        client = self._workstation.client
        self._device.show(client.preferences.device)
        for key in _PATHS:
            edit, path = getattr(self.ui, f"{key}Edit"), getattr(client.preferences, key)
            if not edit.modified and edit.text != path:
                edit.text = path
        self.ui.deviceLabel.text = f"In use: {client.device_name}" if client.device_name else "Not started"

    def _wire_path(self, key: str, edit: Any, button: Any, file_filter: str) -> None:
        def typed() -> None:
            edit.modified = False
            # Windows puts quotes around a copied path.
            self._set(key, edit.text.strip().strip('"'))

        def browse() -> None:
            # A virtual environment's Python is a link, and its target knows nothing of the environment.
            dialog = qt.QFileDialog(self.widget, button.toolTip, edit.text, file_filter)
            dialog.setOption(qt.QFileDialog.DontResolveSymlinks, True)
            dialog.fileMode = qt.QFileDialog.ExistingFile
            if dialog.exec_():
                self._set(key, dialog.selectedFiles()[0])

        edit.connect("editingFinished()", typed)
        button.connect("clicked()", browse)

    def _set(self, key: str, value: str) -> None:
        preferences = self._workstation.client.preferences
        if getattr(preferences, key) != value:
            self._workstation.set_preferences(replace(preferences, **{key: value}))
