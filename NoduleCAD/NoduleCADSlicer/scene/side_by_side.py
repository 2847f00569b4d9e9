"""A layout of three linked views: the slice, the plain MIP and the learned projection."""

from collections.abc import Callable, Sequence
from typing import Any

import slicer
import vtk

from . import views

LAYOUT_ID = 7412
VIEWS = {"NoduleCADSlice": "Slice", "NoduleCADMip": "MIP", "NoduleCADLearned": "Learned"}
_VIEW = """<item><view class="vtkMRMLSliceNode" singletontag="{name}">
<property name="orientation" action="default">Axial</property>
<property name="viewlabel" action="default">{label}</property>
<property name="viewcolor" action="default">#8FB4D9</property>
</view></item>"""


class SideBySide(slicer.util.VTKObservationMixin):
    def __init__(self, plane: str, on_turn: Callable[[str], None]) -> None:
        """Opens where the reader was looking. `on_turn` gets the plane if they turn a view themselves."""
        super().__init__()
        self._on_turn, self._plane, self._following = on_turn, plane, False
        centre, field_mm = _where_the_reader_looks(plane)
        self._layout = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
        self._readers_layout = self._layout.GetViewArrangement()
        count = self._layout.GetNumberOfMaximizedViewNodes()
        self._maximized = [self._layout.GetMaximizedViewNode(i) for i in range(count)]
        self._layout.RemoveAllMaximizedViewNodes()
        items = "".join(_VIEW.format(name=name, label=label) for name, label in VIEWS.items())
        self._layout.AddLayoutDescription(LAYOUT_ID, f'<layout type="horizontal">{items}</layout>')
        self._layout.SetViewArrangement(LAYOUT_ID)
        # The layers are not saved, so a scene that is saved now must not reopen in this layout.
        self._layout.SetSaveWithScene(False)
        self.slices = [views.slice_named(name) for name in VIEWS]
        for view in self.slices:
            view.SetSaveWithScene(False)
            views.composite_of(view).SetSaveWithScene(False)
            views.composite_of(view).SetDoPropagateVolumeSelection(False)
            view.SetOrientation(plane.capitalize())
            views.aim(view, centre, field_mm)
            self.addObserver(view, vtk.vtkCommand.ModifiedEvent, self._follow)

    def show(self, plane: str, volumes: Sequence[Any]) -> None:
        """A volume may be None while it is being made."""
        if plane != self._plane:
            self._plane, first = plane, self.slices[0]
            centre = views.centre_of(first)
            with slicer.util.NodeModify(first):
                first.SetOrientation(plane.capitalize())
                views.aim(first, centre, views.field_of(first))
        for view, volume in zip(self.slices, volumes, strict=True):
            views.composite_of(view).SetBackgroundVolumeID(volume and volume.GetID())

    def label_learned(self, *, absent: bool) -> None:
        self.slices[-1].SetLayoutLabel("No learned projection" if absent else VIEWS["NoduleCADLearned"])

    def close(self) -> None:
        self.removeObservers()
        for view in self.slices:
            views.composite_of(view).SetBackgroundVolumeID(None)
        self._layout.SetSaveWithScene(True)
        # The reader may have chosen another layout meanwhile.
        if self._layout.GetViewArrangement() == LAYOUT_ID:
            self._layout.RemoveAllMaximizedViewNodes()
            self._layout.SetViewArrangement(self._readers_layout)
            for view in self._maximized:
                self._layout.AddMaximizedViewNode(view)

    def _follow(self, leader: Any, event: str) -> None:
        """Slicer's own linking would also copy the volumes, and acts only on the mouse."""
        if self._following:
            return
        self._following = True
        try:
            mm_per_pixel = leader.GetFieldOfView()[0] / leader.GetDimensions()[0]
            for view in self.slices:
                if view is not leader:
                    width, height, _ = view.GetDimensions()
                    with slicer.util.NodeModify(view):
                        view.GetSliceToRAS().DeepCopy(leader.GetSliceToRAS())
                        view.SetXYZOrigin(*leader.GetXYZOrigin())
                        view.SetFieldOfView(
                            width * mm_per_pixel, height * mm_per_pixel, view.GetFieldOfView()[2]
                        )
                        view.UpdateMatrices()
        finally:
            self._following = False
        if views.plane_of(leader) != self._plane:
            self._plane = views.plane_of(leader)
            self._on_turn(self._plane)


def _where_the_reader_looks(plane: str) -> tuple[Any, float]:
    view = min(views.main_slices(), key=lambda view: views.plane_of(view) != plane)
    return views.centre_of(view), views.field_of(view)
