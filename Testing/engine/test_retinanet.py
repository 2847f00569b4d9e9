from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from NoduleCADLib.detectors.stacks import stack_boxes
from NoduleCADLib.errors import InputError
from NoduleCADLib.masks import centre_of
from NoduleCADLib.networks.retinanet import RetinaNet, RetinaNetConfig
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import DetectSettings
from NoduleCADLib.volume import Volume
from Testing import models

GRID = Volume(np.empty((9, 64, 64)), np.diag([2.0, 1, 1, 1]))


@pytest.fixture(scope="module")
def edicnet(tmp_path_factory):
    return Engine(device="cpu", model=models.retinanet_file(tmp_path_factory.mktemp("retinanet")))


def stacked(*rows):
    """Each row is a slice, a box and its score."""
    table = np.array(rows, float)
    return stack_boxes(GRID, [table[table[:, 0] == depth, 1:] for depth in range(len(GRID.array))])


def test_the_paper_s_slice_is_scaled_to_608_and_padded_to_640():
    network = RetinaNet(replace(RetinaNetConfig(), width=8))
    hu = torch.full((1, 512, 512), -250)
    hu[0, :9], hu[0, -9:] = -2000, 900
    (image,), factors = network.images(hu, (0.7, 0.7), network.config.pixel_for(0.7 * 512))
    assert image.shape == (640, 640)
    assert image[[0, 300, 607, 608], 607].tolist() == pytest.approx([0, 0.5, 1, 0])
    assert not image[:, 608:].any()
    assert factors == pytest.approx([608 / 512] * 4)


def test_a_box_comes_back_in_the_slice_s_own_pixels_also_at_16_bits():
    network = RetinaNet(models.SMALL_RETINANET).eval().bfloat16()

    def fire_once(head, levels, outputs):
        # The smallest anchor of the finest level, 8 pixels wide, in row 5 and column 141 of its grid.
        outputs["cls_logits"][:] = -20
        outputs["cls_logits"][0, (5 * levels[0][0].shape[-1] + 141) * 3] = 2
        outputs["bbox_regression"][:] = torch.tensor([0.125, 0, 0, 0])

    network.model.head.register_forward_hook(fire_once)
    (boxes,) = network.boxes(np.zeros((1, 21, 1201), np.int16), (4.0, 2.0), 2.0)
    np.testing.assert_allclose(boxes, [[561, 8, 569, 12, 0.8808]], atol=1e-3)


def test_boxes_on_neighbouring_slices_make_one_nodule_and_a_gap_parts_two():
    first, second, third = stacked(
        *[(depth, 10, 20, 20, 28, score) for depth, score in ((1, 0.6), (2, 0.9), (3, 0.5), (5, 0.4))],
        (2, 22, 20, 30, 28, 0.7),
    )
    assert [mark.score for mark in (first, second, third)] == [0.9, 0.7, 0.4]
    assert first.mask.array.shape == (3, 8, 10)
    assert centre_of(first.mask) == pytest.approx((4, 23.5, 14.5))
    assert first.centre_lps_mm == pytest.approx((4, 23.5, 14.5), abs=0.1)
    assert first.mask.array.mean() == pytest.approx(np.pi / 4, abs=0.05)


def test_a_faint_end_hardly_moves_the_centre():
    (mark,) = stacked((0, 10, 10, 20, 20, 0.95), *[(depth, 10, 10, 20, 20, 0.5) for depth in (1, 2, 3)])
    assert mark.centre_lps_mm[0] < 1 < 3 == centre_of(mark.mask)[0]


def test_a_vessel_s_weak_boxes_neither_stretch_a_nodule_nor_make_another():
    (mark,) = stacked(
        (0, 10, 10, 20, 20, 0.9),
        *[(depth, 12, 12, 18, 18, 0.2) for depth in range(1, 9)],
        (4, 40, 40, 50, 50, 0.05),
    )
    assert (mark.score, mark.mask.array.shape) == (0.9, (1, 10, 10))


def test_a_box_smaller_than_a_pixel_still_has_a_mask():
    (mark,) = stacked((3, 63.7, 5.9, 64, 6.1, 0.5))
    assert mark.mask.array.any()


def test_boxes_go_on_to_the_outliner_and_the_hscnn(edicnet, small_phantom, small_phantom_result, monkeypatch):
    def round_blobs(network, hu, spacing_mm, pixel_mm):
        found = []
        for image in hu:
            blobs, _ = ndimage.label(ndimage.binary_opening(image > -400, iterations=2))
            boxes = np.array(
                [(x.start, y.start, x.stop, y.stop, 0.8) for y, x in ndimage.find_objects(blobs)]
            )
            boxes = boxes.reshape(-1, 5)
            found.append(boxes[((boxes[:, 2:4] - boxes[:, :2]) * spacing_mm).max(1) < 25])
        return found

    monkeypatch.setattr(RetinaNet, "boxes", round_blobs)
    findings = edicnet.detect(small_phantom.scan).findings
    assert list(findings.models) == ["retinanet", "outliner", "hscnn"]
    truth = small_phantom.nodules[0]
    (found,), (shipped,) = (
        [n for n in some.nodules if np.linalg.norm(np.subtract(n.centre_lps_mm, truth.centre_lps_mm)) < 2]
        for some in (findings, small_phantom_result.findings)
    )
    assert found.measurements.mean_diameter_mm == pytest.approx(truth.diameter_mm, abs=2)
    assert found.rating.malignancy == pytest.approx(shipped.rating.malignancy, abs=0.1)


@pytest.mark.parametrize(("exhaustive", "slices", "dtype"), [(False, 6, None), (True, 12, torch.float32)])
def test_thin_slices_are_skipped_unless_the_search_is_exhaustive(
    edicnet, exhaustive, slices, dtype, monkeypatch
):
    seen, boxes = [], RetinaNet.boxes

    def watched(network, hu, *scales):
        seen.extend([next(network.parameters()).dtype] * len(hu))
        return boxes(network, hu, *scales)

    monkeypatch.setattr(RetinaNet, "boxes", watched)
    air = Volume(np.full((12, 30, 30), -1000, np.int16), np.diag([1.25, 1, 1, 1])[[2, 1, 0, 3]])
    assert not edicnet.detect(Scan(air), DetectSettings(lung_mask=False, exhaustive=exhaustive)).masks
    assert len(seen) == slices and dtype in (None, seen[0])


def test_what_retinanet_cannot_do_is_said(edicnet, small_phantom):
    with pytest.raises(InputError, match=r"only axial slices.*coronal"):
        edicnet.detect(small_phantom.scan, DetectSettings(planes=("axial", "coronal")))
    with pytest.raises(InputError, match="no learned projection"):
        edicnet.activations(small_phantom.scan)
