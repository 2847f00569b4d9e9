"""How the engine is run. Kept in the user's settings, never in a scene: a scene must not name a program."""

from dataclasses import asdict, dataclass

import qt


@dataclass(frozen=True, kw_only=True)
class Preferences:
    # Empty for Slicer's own.
    python: str = ""
    device: str = "auto"
    # Weight files for the detector, the outliner and the rater. Empty for the shipped weights.
    model: str = ""
    outliner: str = ""
    rater: str = ""

    @property
    def models(self) -> dict[str, str]:
        """The chosen files by job."""
        files = {"detector": self.model, "outliner": self.outliner, "rater": self.rater}
        return {job: file for job, file in files.items() if file}

    @classmethod
    def load(cls) -> "Preferences":
        settings = qt.QSettings()
        return cls(**{key: str(settings.value(f"NoduleCAD/{key}", v)) for key, v in asdict(cls()).items()})

    def save(self) -> None:
        settings = qt.QSettings()
        for key, value in asdict(self).items():
            settings.setValue(f"NoduleCAD/{key}", value)
