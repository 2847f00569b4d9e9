"""What a reader can do. The panel calls these methods, and so can a script."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from NoduleCADLib.errors import InputError, NoduleCADError
from NoduleCADLib.findings import review
from NoduleCADLib.findings.model import Findings, Nodule, Result
from NoduleCADLib.settings import DEFAULT_MIN_SCORE, LEAST_SCORE, DetectSettings
from NoduleCADLib.volume import Volume
from NoduleCADLib.worker.protocol import Message, pack_mask, pack_result, unpack_result

from .case import Case
from .client import EngineClient, Job
from .comparison import Comparison
from .preferences import Preferences
from .scene import tether, views
from .scene.picker import Picker
from .scene.volumes import VolumeWatch


class Workstation:
    """Methods that need the engine return at once, and `wait` waits for them. Points are world RAS."""

    def __init__(self) -> None:
        super().__init__()
        tether.start()
        # Called after every change.
        self.listeners: list[Callable[[], None]] = []
        # The last thing that the reader should know, and whether it is a failure.
        self.message, self.failed = "", False
        self.case: Case | None = None
        self.client = EngineClient(Preferences.load(), self.notify, self._engine_failed)
        self.comparison = Comparison(self.client, self.notify)
        self.picker = Picker(self.add_at, self.add_in, self.notify)
        self._watch = VolumeWatch(on_gone=lambda: self.set_volume(None), on_changed=self._volume_changed)

    def close(self) -> None:
        self.listeners.clear()
        self.set_volume(None)
        self._watch.removeObservers()
        self.client.stop()

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    def tell(self, message: str, *, failed: bool = False) -> None:
        self.message, self.failed = message, failed
        self.notify()

    def wait(self, timeout_s: float = 600) -> None:
        """Raises NoduleCADError if the work failed."""
        self.client.wait(timeout_s)
        if self.failed:
            raise NoduleCADError(self.message)

    @property
    def volume(self) -> Any:
        return self.case.source.node if self.case else None

    @property
    def findings(self) -> Findings:
        """The listed nodules, in the scan's own LPS coordinates, with the reader's decisions."""
        return self.case.findings if self.case else Findings()

    @property
    def selected(self) -> Nodule | None:
        return self.case.selected if self.case else None

    def set_volume(self, volume: Any) -> None:
        """Work on this scalar volume node, and take up its review if the scene holds one."""
        if volume is not self.volume:
            self._open(volume)

    def set_preferences(self, preferences: Preferences) -> None:
        preferences.save()
        self.comparison.reset()
        self.client.use(preferences)
        self.tell("")

    def start_engine(self) -> None:
        """Load the models ahead of the first request."""
        self.client.submit(Job("ready", "", key="ready"))

    def detect(self, **settings: Any) -> None:
        """Search the scan, with fields of `DetectSettings`. Earlier decisions and sensitivity are kept."""
        case = self._case()
        earlier = case.findings.min_score
        settings.setdefault("min_score", DEFAULT_MIN_SCORE if earlier is None else earlier)
        chosen = DetectSettings(**settings)
        # Marks down to the least score are kept, so that the sensitivity can change without a new search.
        searched = replace(chosen, min_score=min(LEAST_SCORE, chosen.min_score))

        def done(packed: Message) -> None:
            merged = review.merge_detection(case.result, unpack_result(packed))
            case.set_history(review.History(merged).with_min_score(chosen.min_score))
            views.set_lung_window(case.source.node)
            pending = [n.id for n in case.findings.nodules if n.review.status == "unreviewed"]
            if pending and not case.hidden:
                self.select(pending[0])

        views.show(case.source.node)
        self.follow_edits()
        self._ask("detect", "Searching", lambda: asdict(searched), done, key="detect")

    def cancel(self) -> None:
        self.client.cancel()
        self.comparison.reset()
        self.tell("Cancelled.")

    def select(self, nodule_id: int, *, centre: bool = True) -> None:
        """Show a nodule's callipers, and centre and zoom the views on it."""
        case = self._case()
        nodule = review.nodule_by_id(case.findings, nodule_id)
        case.selected_id = nodule_id
        case.draw()
        if centre:
            views.show(case.source.node)
            views.look_at(nodule, case.record.to_world, self.comparison.leading_views())
        self.notify()

    def step(self, offset: int) -> None:
        """Select the next nodule with 1, the previous with -1."""
        case = self._case()
        nodules = case.findings.nodules
        if nodules:
            place = nodules.index(case.selected) + offset if case.selected else min(offset, 0)
            self.select(nodules[place % len(nodules)].id)

    def decide(self, nodule_id: int, **decisions: Any) -> None:
        """Set fields of a nodule's `NoduleReview`, such as `status="accepted"`."""
        self._revise(
            lambda findings: review.decide(findings, nodule_id, **decisions), _typing(nodule_id, decisions)
        )

    def decide_exam(self, **decisions: Any) -> None:
        """Set fields of the `ExamReview`, such as `guideline="lung_rads"`."""
        self._revise(lambda findings: review.decide_exam(findings, **decisions), _typing(None, decisions))

    def override(self, nodule_id: int, attribute: str, choice: str | None) -> None:
        self._revise(lambda findings: review.override(findings, nodule_id, attribute, choice))

    def undo(self) -> None:
        case = self._case()
        before = case.result.findings.nodules
        case.set_history(case.history.undo())
        # Show what was undone.
        changed = [nodule.id for nodule in case.findings.nodules if nodule not in before]
        if changed and changed[0] != case.selected_id:
            self.select(changed[0])
        self.tell("")

    def set_min_score(self, min_score: float) -> None:
        case = self._case()
        if case.findings.min_score is not None:
            case.set_history(case.history.with_min_score(min_score))
        self.notify()

    def hide_marks(self, hidden: bool) -> None:
        case = self._case()
        case.hidden = hidden
        case.draw()
        self.notify()

    def compare(self, **changes: Any) -> None:
        """Change fields of the `comparison.Display`, such as `side_by_side=True`."""
        views.show(self._case().source.node)
        self.tell("")
        self.comparison.show(**changes)

    def prepare(self) -> None:
        """Give the engine the scan ahead of a click."""
        self._ask("ready", "", dict, lambda value: None, key="ready")

    def add_at(self, point_ras: ArrayLike) -> None:
        """Outline and rate the nodule at a point."""
        self._pick("characterize_at", point_ras, redraw=False)

    def add_in(self, corners_ras: ArrayLike) -> None:
        """Outline and rate the nodule in a box, given as its (8, 3) corners."""
        self._pick("characterize_in", corners_ras, redraw=True)

    def follow_edits(self) -> None:
        """Measure and rate again each nodule whose segment was edited. Runs by itself after an edit."""
        case = self._case()
        for nodule_id, mask in case.segments.edits(case.result.masks).items():
            if mask is None:
                self.decide(nodule_id, status="rejected")
                self.tell(f"N{nodule_id} is rejected, since its segment was deleted.")
            elif not mask.array.any():
                self.tell(f"The outline of N{nodule_id} is empty. Its last measurements are kept.")
            else:
                self._measure(nodule_id, mask)

    def export(self, folder: Path | str, *, report: bool = True, dicom: bool = False) -> None:
        """Write the listed findings, their table and on request the PDF and the DICOM SEG and SR."""
        case = self._case()
        self.follow_edits()

        def arguments() -> Message:
            return {
                "result": pack_result(Result(case.findings, case.result.masks)),
                "folder": str(Path(folder).resolve()),
                "name": case.source.node.GetName(),
                "report": report,
                "dicom": dicom,
            }

        def done(reply: Message) -> None:
            saved = f"Saved {', '.join(reply['files'])} in {Path(folder).name}."
            self.tell(" ".join([saved, *reply["messages"]]))

        self._ask("export", "Exporting", arguments, done)

    def _case(self) -> Case:
        if self.case is None:
            raise InputError("Choose a CT first.")
        return self.case

    def _open(self, volume: Any) -> None:
        self._load(volume)
        if self.case:
            self.case.draw()
            self.follow_edits()

    def _load(self, volume: Any) -> None:
        old, self.case = self.case, None
        self.picker.stop()
        self.comparison.set_case(None)
        self.client.cancel()
        if old:
            old.close()
        self._watch.watch(volume)
        if volume is None:
            return self.tell("")
        try:
            self.case = Case(
                volume,
                on_click=self.select,
                on_edit=self.follow_edits,
                on_outdated=lambda: self._load(volume),
            )
        except InputError as error:
            return self.tell(str(error), failed=True)
        self.comparison.set_case(self.case)
        return self.tell("")

    def _volume_changed(self) -> None:
        if self.case and not self.case.record.fits():
            had_review = bool(self.findings.nodules)
            self._open(self.volume)
            if had_review and not self.findings.nodules:
                self.tell("The volume has changed, so its earlier marks are hidden. Detect again.")

    def _engine_failed(self, message: str) -> None:
        self.comparison.forget_requests()
        self.tell(message, failed=True)

    def _ask(
        self,
        call: str,
        stage: str,
        arguments: Callable[[], Message],
        done: Callable[[Any], None],
        key: str | None = None,
    ) -> None:
        self.message, self.failed = "", False
        self.client.submit(Job(call, stage, arguments, done, self._case().record, key))

    def _revise(self, change: Callable[[Findings], Findings], topic: object = None) -> None:
        case = self._case()
        case.set_history(case.history.then(Result(change(case.result.findings), case.result.masks), topic))
        self.tell("")

    def _pick(self, call: str, world_ras: ArrayLike, *, redraw: bool) -> None:
        case = self._case()
        lps_mm = case.record.from_world(world_ras).tolist()

        def done(packed: Message) -> None:
            result, nodule_id = review.add_picked(case.result, unpack_result(packed), redraw=redraw)
            case.set_history(case.history.then(result))
            # The views stay put under a box, which the reader may still be resizing.
            self.select(nodule_id, centre=not redraw and not case.hidden)
            if case.hidden:
                self.tell("The nodule is added. It shows with the other marks.")

        self._ask(
            call, "Outlining and rating", lambda: {"lps_mm": lps_mm}, done, key=call if redraw else None
        )

    def _measure(self, nodule_id: int, mask: Volume) -> None:
        case = self._case()

        def done(packed: Message) -> None:
            if nodule_id in case.result.masks:
                result = review.with_outline(case.result, nodule_id, unpack_result(packed))
                case.segments.keep_as_drawn(nodule_id, result.masks[nodule_id])
                case.set_history(case.history.then(result))

        arguments = {"mask": pack_mask(mask)}
        self._ask("characterize_mask", "Measuring", lambda: arguments, done, key=f"mask {nodule_id}")


def _typing(nodule_id: int | None, decisions: dict[str, Any]) -> object:
    """A run of keystrokes in one field is one step to undo."""
    return (nodule_id, *decisions) if decisions.keys() <= {"comment", "age_years"} else None
