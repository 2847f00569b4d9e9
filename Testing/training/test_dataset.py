import os

import numpy as np
import pytest

from NoduleCADLib.errors import InputError
from training.__main__ import main
from training.data import Dataset
from training.data.cache import cached_array, fingerprint
from training.data.store import map_arrays, write_arrays
from training.data.tables import read_split


def test_the_split_alone_decides_who_is_opened(shared, tmp_path):
    (tmp_path / "split.csv").write_text("Patient ID;Split\nLIDC-IDRI-0003;Train\nA;train\nB;val\nC;test\n")
    for name in "ABCD":
        (tmp_path / "more" / name).mkdir(parents=True)
    dataset = Dataset.open(shared / "data", [tmp_path / "more"], tmp_path / "split.csv")
    assert [folder.name for folder in dataset.patient_folders("train")] == ["A", "LIDC-IDRI-0003"]
    assert [crop.patient_id for crop in dataset.crops("train")] == ["LIDC-IDRI-0003"] * 3
    assert dataset.crops("val") == []
    assert Dataset.open(shared / "data").patient_folders("train") == []


def test_nobody_is_in_two_splits(tmp_path):
    (tmp_path / "split.csv").write_text("patient_id,split\nA,train\nA,val\n")
    with pytest.raises(InputError, match="line 3 makes A val, who is already train"):
        read_split(tmp_path / "split.csv")


def test_more_arrays_are_mapped_than_files_may_be_open(tmp_path):
    resource = pytest.importorskip("resource")
    write_arrays(tmp_path / "one", {"values": np.arange(5)})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        arrays = [map_arrays(tmp_path / "one")["values"] for _ in range(300)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    arrays[0][:] = 0
    assert arrays[1].tolist() == [0, 1, 2, 3, 4]


def test_the_cache_follows_a_changed_file(tmp_path, monkeypatch):
    monkeypatch.setenv("NODULECAD_CACHE", str(tmp_path / "cache"))
    file = tmp_path / "scan/1.dcm"
    file.parent.mkdir()
    file.touch()
    values = []
    for value, modified in ((1, 100), (2, 100), (3, 200)):
        os.utime(file, (modified, modified))
        values += cached_array(fingerprint(file.parent), lambda value=value: np.array([value])).tolist()
    assert values == [1, 1, 3]


def test_planes_are_for_segmenters_only(shared, tmp_path, capsys):
    options = ["--data", str(shared / "data"), "--out", str(tmp_path), "--planes", "axial"]
    assert main(["train", "hscnn", *options]) == 1
    assert "and not for hscnn" in capsys.readouterr().err
