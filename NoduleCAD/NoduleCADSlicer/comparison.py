"""The plain MIP, the learned projection and the probabilities: side by side, or blended over the CT."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from NoduleCADLib.worker.protocol import Message, take_volume

from .case import Case
from .client import EngineClient, Job
from .scene import views
from .scene.layers import Foregrounds, Layers
from .scene.side_by_side import SideBySide

PROJECTIONS = ("mip", "learned")


@dataclass(frozen=True, kw_only=True)
class Display:
    side_by_side: bool = False
    plane: str = "axial"
    thickness_mm: int = 10
    # None for the channel that shows nodules best.
    channel: int | None = None
    # One of PROJECTIONS, a plane or "mean" for that probability, or None.
    overlay: str | None = None
    opacity: float = 0.5

    def requests(self) -> dict[str, Message]:
        """Layer -> the arguments of the worker's call of that name."""
        slab = {"plane": self.plane, "thickness_mm": self.thickness_mm}
        every = {"mip": slab, "learned": slab | {"channel": self.channel}}
        wanted = {name: every[name] for name in PROJECTIONS if self.side_by_side or self.overlay == name}
        if self.overlay not in (None, *PROJECTIONS):
            wanted["probability"] = {"plane": self.overlay}
        return wanted


class Comparison:
    def __init__(self, client: EngineClient, on_change: Callable[[], None]) -> None:
        self.display = Display()
        # Known once the engine has sent a learned projection.
        self.channel_count, self.best_channel, self.best_is_trained = 0, 0, False
        self._client, self._on_change = client, on_change
        self._case: Case | None = None
        self._layers = Layers()
        self._foregrounds = Foregrounds()
        self._side_by_side: SideBySide | None = None
        self._asked: dict[str, Message] = {}

    def set_case(self, case: Case | None) -> None:
        self.reset()
        self._case = case

    def show(self, **changes: Any) -> None:
        """Change fields of `display`."""
        self.display = replace(self.display, **changes)
        if self._case:
            self._request(self._case)
            self._arrange(self._case)
        self._on_change()

    def reset(self) -> None:
        """Give the reader's views back, and free the layers."""
        self.show(side_by_side=False, overlay=None, channel=None)
        self._layers.clear()
        self._asked.clear()
        self.channel_count, self.best_is_trained = 0, False

    def forget_requests(self) -> None:
        """After a failure, leave no view waiting for a layer that will not come."""
        self._asked.clear()
        if any(self._layers.get(name, wanted) is None for name, wanted in self.display.requests().items()):
            self.reset()

    @property
    def notice(self) -> str:
        """A sentence if the model has nothing to show where the reader asked for it."""
        wanted = (self.display.overlay or "", "learned" if self.display.side_by_side else "")
        return next(filter(None, map(self._client.absent_layers.get, wanted)), "")

    def leading_views(self) -> list[Any]:
        return [self._side_by_side.slices[0]] if self._side_by_side else []

    def _request(self, case: Case) -> None:
        for name, arguments in self.display.requests().items():
            if self._asked.get(name) != arguments:
                self._asked[name] = arguments
                self._client.submit(self._job(case, name, arguments))

    def _job(self, case: Case, name: str, arguments: Message) -> Job:
        def done(reply: Message | None) -> None:
            if reply is None:
                return self._arrange(case)
            volume = take_volume(reply["volume"], self._client.folder)
            views.set_lung_window(case.source.node, keep_readers=True)
            if name == "learned":
                self.channel_count, self.best_channel = reply["channel_count"], reply["best_channel"]
                self.best_is_trained = reply["best_is_trained"]
            self._layers.put(name, arguments, volume, reply["window"], case.record)
            return self._arrange(case)

        return Job(name, "Projecting", lambda: arguments, done, case.record, key=name)

    def _arrange(self, case: Case) -> None:
        display, ct = self.display, case.source.node
        # A layer made for other settings is never shown: its view would claim what it is not.
        ready = {name: self._layers.get(name, wanted) for name, wanted in display.requests().items()}
        if display.side_by_side:
            if self._side_by_side is None:
                self._side_by_side = SideBySide(display.plane, lambda plane: self.show(plane=plane))
            self._side_by_side.show(display.plane, (ct, ready["mip"], ready["learned"]))
            self._side_by_side.label_learned(absent="learned" in self._client.absent_layers)
        elif self._side_by_side:
            self._side_by_side.close()
            self._side_by_side = None
        targets = self.leading_views() or views.main_slices()
        if display.overlay in PROJECTIONS:
            overlay = ready[display.overlay]
            targets = [view for view in targets if views.plane_of(view) == display.plane]
        else:
            overlay = ready.get("probability")
        self._foregrounds.show(overlay, targets, display.opacity)
