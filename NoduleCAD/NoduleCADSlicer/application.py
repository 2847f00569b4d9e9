"""Every call that only the Slicer application can answer. The rest of the module needs just MRML and Qt."""

import os
import shutil
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer

from NoduleCADLib.errors import NoduleCADError

from .paths import RESOURCES, ROOT

ICON = RESOURCES / "Icons/NoduleCAD.png"


def icon() -> Any:
    return qt.QIcon(str(ICON))


def on_startup(callback: Callable[[], None]) -> None:
    slicer.app.connect("startupCompleted()", callback)


def own_python() -> tuple[str, dict[str, str]]:
    """Slicer's interpreter, and the environment for it."""
    return shutil.which("PythonSlicer") or "PythonSlicer", dict(os.environ)


def outside_environment() -> dict[str, str]:
    """The environment without Slicer's own Python and library paths, which would break another Python."""
    return slicer.util.startupEnvironment()


def dicom_file(instance_uid: str) -> str:
    """Empty if the image is not in Slicer's DICOM database."""
    database = getattr(slicer, "dicomDatabase", None)
    return database.fileForInstance(instance_uid) if database and database.isOpen else ""


def open_segment_editor(segmentation: Any, volume: Any, segment_id: str) -> None:
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(volume)
    editor.setCurrentSegmentID(segment_id)


def register_sample(name: str, load: Callable[[], object]) -> None:
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="NoduleCAD",
        sampleName=name,
        # Slicer takes the length of both.
        uris=[],
        fileNames=[],
        thumbnailFileName=str(ICON),
        customDownloader=lambda source: load(),
    )


def missing_requirements(*, extra: bool) -> list[Any]:
    """The engine's requirements that Slicer's Python does not meet, with those of `papers` on request."""
    import slicer.packaging
    from packaging.requirements import Requirement

    project = ROOT / "pyproject.toml"
    requirements = slicer.packaging.load_pyproject_dependencies(project)
    if extra:
        extras = tomllib.loads(project.read_text("utf-8"))["project"]["optional-dependencies"]
        requirements += map(Requirement, extras["papers"])
    return [requirement for requirement in requirements if not slicer.packaging.pip_check(requirement)]


def install_torch(version_range: str) -> bool:
    """Asks first. False if the user declines."""
    try:
        import PyTorchUtils
    except ModuleNotFoundError as error:
        raise NoduleCADError(
            "Install the PyTorch extension in the Extensions Manager, restart Slicer, and try again."
        ) from error
    logic = PyTorchUtils.PyTorchUtilsLogic()
    return logic.installTorch(askConfirmation=True, torchVersionRequirement=version_range) is not None


def install_packages(requirements: list[Any], constraints: Path) -> bool:
    """Asks first. False if the user declines."""
    import slicer.packaging

    try:
        slicer.packaging.pip_ensure(requirements, constraints=constraints, requester="NoduleCAD")
    except RuntimeError:
        return False
    return True
