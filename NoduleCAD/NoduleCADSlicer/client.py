"""A queue of requests to the engine's process. It starts the process, and gives it the scan, when needed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from NoduleCADLib.errors import NoduleCADError
from NoduleCADLib.worker.protocol import Message, describe_os_error

from .preferences import Preferences
from .process import EngineProcess


class ScanSource(Protocol):
    def version(self) -> object:
        """Differs whenever the scan does."""

    def describe(self, folder: Path) -> Message:
        """The arguments of the worker's `open`."""


@dataclass(frozen=True, eq=False)
class Job:
    call: str
    # What the reader is told until the engine reports its own stages.
    stage: str
    # Asked for when the job is sent, so that it sees what earlier jobs did.
    arguments: Callable[[], Message] = dict
    done: Callable[[Any], None] = lambda value: None
    scan: ScanSource | None = None
    # A waiting job gives way to a later one with the same key.
    key: str | None = None


class EngineClient:
    def __init__(
        self, preferences: Preferences, on_change: Callable[[], None], on_failure: Callable[[str], None]
    ):
        self.preferences = preferences
        self.device_name: str | None = None
        # The engine's own, once it has started with these preferences.
        self.absent_layers: dict[str, str] = {}
        # Whether a chosen model could not start for want of the `papers` extra.
        self.lacks_extra = False
        self.stage, self.share = "", 0.0
        self._on_change, self._on_failure = on_change, on_failure
        self._process: EngineProcess | None = None
        self._open_version: object = None
        self._running: Job | None = None
        self._waiting: list[Job] = []

    @property
    def calls(self) -> list[str]:
        """What is running and waiting. Empty when idle."""
        return [job.call for job in (self._running, *self._waiting) if job]

    @property
    def folder(self) -> Path:
        if self._process is None:
            raise NoduleCADError("The engine is not running.")
        return self._process.folder

    def submit(self, job: Job) -> None:
        self._waiting = [*(j for j in self._waiting if job.key is None or j.key != job.key), job]
        self._guarded(self._advance)

    def cancel(self) -> None:
        """Drop every job. A process that is only loading the models is left to finish that."""
        self._waiting = []
        if self._running and self._running.call != "start":
            self.stop()
        self._on_change()

    def stop(self) -> None:
        process, self._process = self._process, None
        self._running, self._waiting, self._open_version = None, [], None
        if process:
            process.stop()

    def use(self, preferences: Preferences) -> None:
        self.stop()
        self.preferences, self.device_name = preferences, None
        self.absent_layers, self.lacks_extra = {}, False

    def wait(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while self._process and self._running:
            if time.monotonic() > deadline:
                raise TimeoutError(f"The engine is still working after {timeout_s} s")
            self._process.wait(50)

    def _advance(self) -> None:
        if self._running or not self._waiting:
            return
        job = self._waiting[0]
        if self._process is None:
            self._process = EngineProcess(self.preferences.python, self._receive, self._die)
            job = self._start_job()
        elif job.scan and job.scan.version() != self._open_version:
            job = self._open_job(job.scan)
        else:
            del self._waiting[0]
        self._process.send({"call": job.call, "arguments": job.arguments()})
        self._running, self.stage, self.share = job, job.stage, 0.0

    def _start_job(self) -> Job:
        def started(reply: Message) -> None:
            self.device_name, self.absent_layers = reply["device_name"], reply["absent_layers"]

        self.device_name, self.lacks_extra = None, False
        arguments = {"device": self.preferences.device, "models": self.preferences.models}
        return Job("start", "Starting the engine", lambda: arguments, started)

    def _open_job(self, scan: ScanSource) -> Job:
        version, self._open_version = scan.version(), None

        def opened(_: None) -> None:
            self._open_version = version

        return Job("open", "Reading the scan", lambda: scan.describe(self.folder), opened)

    def _receive(self, message: Message) -> None:
        self._guarded(lambda: self._handle(message))

    def _handle(self, message: Message) -> None:
        if "progress" in message:
            self.stage, self.share = message["progress"]
            return
        job, self._running = self._running, None
        if job is None:
            return
        if "error" in message:
            if job.call == "start":
                self.stop()
                self.lacks_extra = "lacks_extra" in message
            elif job.call != "open":
                # The jobs that wait do not depend on this one, except an export on a new measurement.
                self._waiting = [j for j in self._waiting if j.call != "export"]
                self._on_failure(message["error"])
                self._advance()
                return
            raise NoduleCADError(message["error"])
        job.done(message["value"])
        self._advance()

    def _die(self, cause: str) -> None:
        self.stop()
        self._on_failure(f"{cause} The review is unchanged.")
        self._on_change()

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except (NoduleCADError, OSError) as error:
            self._waiting = []
            self._on_failure(describe_os_error(error) if isinstance(error, OSError) else str(error))
        finally:
            self._on_change()
