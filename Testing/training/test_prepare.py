"""Data folders made from small generated scans, and from one real scan with contours drawn here."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import SimpleITK as sitk

from NoduleCADLib.itk import image_from_volume
from NoduleCADLib.masks import centre_of
from NoduleCADLib.volume import Volume
from training.__main__ import main
from training.data import Dataset
from training.data.crops import RATINGS
from training.data.slices import read_slices
from training.data.tables import Member, read_subsets

REAL_UID = "1.3.6.1.4.1.14519.5.2.1.6279.6001.170706757615202213033480003264"
HEADER = "patient_id,scan,mask,value,malignant,spiculated\n"
CENTRE = (20, 30, 24)


def chest(sign=1):
    """A body with one lung and a bright ball at CENTRE. With `sign` -1 it is stored as a prone patient is."""
    z, y, x = np.indices((40, 64, 64))
    hu = np.full(z.shape, -1000, np.int16)
    hu[:, 4:-4, 4:-4] = 30
    hu[3:-3, 10:-10, 10:-10] = -850
    ball = (2 * (z - 20)) ** 2 + (1.5 * (y - 30)) ** 2 + (1.5 * (x - 24)) ** 2 <= 36
    hu[ball] = 40
    matrix = np.array([[0, 0, 1.5 * sign, -40], [0, 1.5 * sign, 0, 10], [2, 0, 0, -100], [0, 0, 0, 1]], float)
    return Volume(hu, matrix), ball


def write(path, volume):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image_from_volume(volume), path)


def square(x, y, half):
    rim = np.argwhere(np.pad(np.zeros((2 * half - 1,) * 2), 1, constant_values=1)) - half + (x, y)
    return "\n".join(f"{a},{b}" for a, b in rim)


def write_database(path, uid, patient, heights, drawn):
    """`drawn` has a malignancy and a list of (z in mm, pixels) for each annotation."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "CREATE TABLE scans (id, series_instance_uid, patient_id, slice_thickness);"
            "CREATE TABLE zvals (scan_id, val);"
            f"CREATE TABLE annotations (id, scan_id, {', '.join(RATINGS)});"
            "CREATE TABLE contours (annotation_id, inclusion, image_z_position, coords);"
        )
        db.execute("INSERT INTO scans VALUES (1, ?, ?, 2.0)", (uid, patient))
        db.executemany("INSERT INTO zvals VALUES (1, ?)", [(float(z),) for z in heights])
        for number, (malignancy, contours) in enumerate(drawn):
            db.execute(f"INSERT INTO annotations VALUES (?, 1, {'5, ' * 8}?)", (number, malignancy))
            db.executemany("INSERT INTO contours VALUES (?, 1, ?, ?)", [(number, *c) for c in contours])
    return path


def prepare(*words):
    return main(["prepare", *map(str, words)])


def everyone(folder):
    dataset = Dataset.open(folder)
    return dataset.with_split(dict.fromkeys(dataset.split, "train"))


@pytest.fixture
def lab(tmp_path):
    hu, ball = chest()
    labels = ball.astype(np.uint8)
    labels[10:13, 45:49, 45:49] = 2
    write(tmp_path / "Jane Doe/ct.nrrd", hu)
    write(tmp_path / "Jane Doe/both.nii.gz", hu.with_array(labels))
    write(tmp_path / "b.mha", hu)
    write(tmp_path / "b-mask.mha", hu.with_array(ball.astype(np.uint8)))

    def run(rows, *options):
        (tmp_path / "labels.csv").write_text(HEADER + rows)
        return prepare("lab", tmp_path / "labels.csv", "--out", tmp_path / "data", *options)

    return run


JANE = (
    "A,Jane Doe/ct.nrrd,Jane Doe/both.nii.gz,1,Malignant,\nA,Jane Doe/ct.nrrd,Jane Doe/both.nii.gz,2,no,yes\n"
)
OTHER = "B,b.mha,b-mask.mha,,,\n"


def test_a_labs_labels_are_kept_and_its_paths_are_not(lab, tmp_path):
    assert lab(JANE + OTHER, "--spacing", "0.8", "--all-marked") == 0
    dataset = everyone(tmp_path / "data")
    crops = dataset.crops("train")
    assert [c.answers for c in crops] == [{"malignant": True}, {"malignant": False, "spiculated": True}, {}]
    assert not any(any(crop.ratings.values()) for crop in crops)
    first = crops[0]
    assert first.hu.spacing_mm == pytest.approx([0.8] * 3)
    assert centre_of(first.mask) == pytest.approx(chest()[0].to_lps(CENTRE), abs=0.1)
    assert first.diameter_mm == pytest.approx(12, abs=0.3)
    assert first.hu.array[first.mask.array].mean() > -100
    assert [scan.series_uid for scan in dataset.scans("train")] == ["A_1", "B_1"]
    assert len(dataset.slice_files("train")) == 2
    for path in (tmp_path / "data").rglob("*"):
        assert b"Doe" not in bytes(path) + (path.read_bytes() if path.is_file() else b"")


def test_a_scan_that_may_hold_unmarked_nodules_is_not_background(lab, tmp_path):
    assert lab(OTHER) == 0
    dataset = everyone(tmp_path / "data")
    assert (len(dataset.crops("train")), dataset.scans("train"), dataset.slice_files("train")) == (1, [], [])


def test_a_bad_scan_is_named_and_only_changes_are_redone(lab, tmp_path, capsys):
    whole = (tmp_path / "b.mha").read_bytes()
    (tmp_path / "b.mha").write_bytes(whole[:999])
    assert lab(OTHER + JANE) == 1
    assert "b.mha: the file is truncated" in capsys.readouterr().err
    assert len(everyone(tmp_path / "data").crops("train")) == 2

    (tmp_path / "b.mha").write_bytes(whole)
    (tmp_path / "data/split.csv").write_text("patient_id,split\nA,test\n")
    assert lab(OTHER + JANE) == 0
    assert "1 prepared, 1 already done" in capsys.readouterr().out
    assert Dataset.open(tmp_path / "data").split["A"] == "test"

    assert lab("B,b.mha,b-mask.mha,,benign,\n") == 0
    assert [crop.answers for crop in everyone(tmp_path / "data").crops("train")] == [{"malignant": False}]
    assert not list((tmp_path / "data").rglob("A_1*"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("B,b.mha,b-mask.mha,,4,\n", "line 2: malignant must be yes, no or blank, not '4'"),
        ("../B,b.mha,b-mask.mha,,,\n", "'../B' is not an id"),
        (OTHER + "C,b.mha,,,,\n", "line 3: this scan of C is that of B"),
        (OTHER + "b,c.mha,,,,\n", "b is spelt B further up"),
        (OTHER * 2, "this mask is listed further up"),
        ("B,b.mha,,,yes,\n", "labels but no mask"),
        ("B,b.mha,Jane Doe/both.nii.gz,,,\n", "several values"),
        ("B,b.mha,b-mask.mha,7,,\n", "no voxel has the value 7"),
        ("B,b.mha,pair.mha,,,\n", "2 separate nodules"),
        ("B,b.mha,elsewhere.mha,,,\n", "reaches beyond the scan"),
    ],
)
def test_a_doubtful_row_is_refused(lab, tmp_path, capsys, rows, message):
    hu, ball = chest()
    write(tmp_path / "pair.mha", hu.with_array((ball | ball[:, :, ::-1]).astype(np.uint8)))
    write(tmp_path / "elsewhere.mha", chest(-1)[0].with_array(ball.astype(np.uint8)))
    assert lab(rows) == 1
    assert message in capsys.readouterr().err


def test_no_other_folder_is_written_over(lab, tmp_path, capsys):
    assert lab(OTHER) == 0
    assert lab(OTHER, "--spacing", "0.8") == 1
    assert "prepared with spacing_mm 1.0, not 0.8" in capsys.readouterr().err
    assert prepare("lab", tmp_path / "labels.csv", "--out", tmp_path / "Jane Doe") == 1
    assert "holds other files" in capsys.readouterr().err


@pytest.fixture(params=[1, -1])
def luna16(tmp_path, request):
    hu = chest(request.param)[0]
    write(tmp_path / "luna/subset3/1.2.mhd", hu)
    centre = hu.to_lps(CENTRE)
    head = "seriesuid,coordX,coordY,coordZ,diameter_mm\n"
    (tmp_path / "luna/annotations.csv").write_text(f"{head}1.2,{','.join(map(str, centre))},12\n")
    (tmp_path / "luna/annotations_excluded.csv").write_text(head)
    (tmp_path / "luna/seriesuids.csv").write_text("1.2\n1.3\n")
    return centre


def test_luna16_with_contours_has_the_consensus_and_the_unions_boxes(luna16, tmp_path):
    drawn = [
        (rating, [(z, square(24, 30, half)) for z in (-62, -60, -58)])
        for rating, half in ((2, 2), (3, 3), (4, 5))
    ]
    database = write_database(tmp_path / "db", "1.2", "P", np.arange(40) * 2 - 100, drawn)
    assert prepare("luna16", tmp_path / "luna", "--contours", database, "--out", tmp_path / "data") == 0
    dataset = everyone(tmp_path / "data")
    (crop,) = dataset.crops("train")
    assert crop.ratings["malignancy"] == (2, 3, 4)
    assert centre_of(crop.mask) == pytest.approx(luna16, abs=0.1)
    assert crop.mask.array.sum() == pytest.approx(10.5 * 10.5 * 6, rel=0.15)
    (file,) = dataset.slice_files("train")
    boxes = np.concatenate([one.boxes for one in read_slices(file)])
    assert (boxes[:, 2:] - boxes[:, :2]).tolist() == [[11, 11]] * 3
    assert read_subsets(tmp_path / "data/luna16") == {"1.2": Member("P", 3)}
    assert list(dataset.reference) == ["1.2", "1.3"]


def test_luna16_without_contours_has_balls_that_no_outliner_learns(luna16, tmp_path, capsys):
    (tmp_path / "split.csv").write_text("patient_id,split\n1.2,train\n")
    out = tmp_path / "data"
    assert prepare("luna16", tmp_path / "luna", "--out", out, "--split", tmp_path / "split.csv") == 0
    (crop,) = Dataset.open(out).crops("train")
    assert crop.mask.array.sum() == pytest.approx(np.pi / 6 * 12**3, rel=0.05)
    assert crop.hu.array[crop.mask.array].mean() > -150
    assert Dataset.open(out).slice_files("train") == []
    assert main(["train", "outliner", "--data", str(out), "--out", str(tmp_path / "run")]) == 1
    assert "needs outlined nodules" in capsys.readouterr().err


def test_dicom_contours_are_grouped_into_nodules_and_doubtful_findings(shared, tmp_path):
    with (shared / "data/luna16/scan_geometry.csv").open() as file:
        grid = next(row for row in csv.DictReader(file) if row["seriesuid"] == REAL_UID)
    origin, step = ([float(grid[f"{name}_{axis}"]) for axis in "xyz"] for name in ("origin", "spacing"))
    heights = origin[2] + step[2] * np.arange(140)
    places = [(150, 300), (151, 300), (150, 301), (350, 200), (350, 201)]
    drawn = [(3, [(z, square(x, y, 4)) for z in heights[70:73].tolist()]) for x, y in places]
    database = write_database(tmp_path / "db", REAL_UID, "LIDC-IDRI-0003", heights, drawn)
    assert prepare("lidc", shared / "data/scans", "--contours", database, "--out", tmp_path / "data") == 0
    dataset = everyone(tmp_path / "data")
    (crop,) = dataset.crops("train")
    assert crop.annotation_ids == (0, 1, 2)
    assert centre_of(crop.mask) == pytest.approx(np.add(origin, np.multiply(step, (150, 300, 71))), abs=0.5)
    (doubtful,) = dataset.reference[REAL_UID].excluded
    assert doubtful[:3] == pytest.approx(np.add(origin, np.multiply(step, (350, 200.5, 71))), abs=0.01)
    assert dataset.scans("train")[0].native.array.shape == (140, 512, 512)
