"""The offer to install what the engine lacks."""

from typing import Any

from NoduleCADLib.errors import NoduleCADError

from .. import installer
from ..preferences import Preferences
from ..workstation import Workstation


class FirstRun:
    def __init__(self, ui: Any, workstation: Workstation) -> None:
        self._ui, self._workstation = ui, workstation
        self._checked_for: Preferences | None = None
        self._checked_extra = False
        self.missing: list[str] = []
        ui.installButton.connect("clicked()", self.install)

    def check(self) -> None:
        """With nothing missing, start the engine, so that it is ready by the first click."""
        self._look()
        if not self.missing:
            self._workstation.start_engine()
        self._workstation.notify()

    def install(self) -> bool:
        """Whether the engine can run afterwards."""
        if self.missing:
            self._workstation.tell("")
            try:
                installer.install(extra=self._checked_extra)
            except NoduleCADError as error:
                self._workstation.tell(str(error), failed=True)
            self.check()
        return not self.missing

    def refresh(self) -> None:
        if self._checked_for not in (None, self._workstation.client.preferences):
            self.check()
        elif self._workstation.client.lacks_extra and not self._checked_extra:
            self._look()
        self._ui.installBox.visible = bool(self.missing)
        user = "The chosen model" if self._checked_extra else "NoduleCAD"
        self._ui.installLabel.text = f"{user} needs {', '.join(self.missing)} before its first run."

    def _look(self) -> None:
        client = self._workstation.client
        self._checked_for, self._checked_extra = client.preferences, client.lacks_extra
        self.missing = [] if client.preferences.python else installer.missing(extra=client.lacks_extra)
