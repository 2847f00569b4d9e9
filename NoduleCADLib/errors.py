"""Failures that a user can act on. Each message is one line that names the cause."""


class NoduleCADError(Exception):
    """Base of every error that is shown to the user as it stands."""


class InputError(NoduleCADError):
    """A scan, table, findings file or weight file cannot be used."""


class NothingToOutlineError(NoduleCADError):
    """There is no nodule at the point or in the box that the reader chose."""


class DeviceError(NoduleCADError):
    """The requested compute device cannot be used."""


class MissingExtraError(NoduleCADError):
    """A model needs the packages of the `papers` extra, and they cannot be imported."""
