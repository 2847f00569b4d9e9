"""The transfer is a stand-in that writes files. Nothing here reaches a network."""

import io
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from training import download
from training.__main__ import main

INDEX = [("LIDC-IDRI-0001", "1.1", 3, 0.0003), ("LIDC-IDRI-0002", "1.2", 3, 0.0003)]


class Commons:
    def __init__(self):
        self.asked, self.sizes = [], {}

    def sql_query(self, query):
        return SimpleNamespace(itertuples=lambda index: INDEX)

    def download_dicom_series(self, uid, folder, *, show_progress_bar, dirTemplate):
        self.asked.append(uid)
        for number, size in enumerate(self.sizes.get(uid, [100] * 3)):
            if size is None:
                raise KeyboardInterrupt
            Path(folder, f"{number}.dcm").write_bytes(bytes(size))


@pytest.fixture
def commons(monkeypatch):
    client = Commons()
    monkeypatch.setattr(download, "_client", lambda: client)
    return client


@pytest.fixture
def fetch(tmp_path):
    return lambda *options: main(["download", "--out", str(tmp_path / "out"), *map(str, options)])


@pytest.mark.parametrize(("answer", "asked"), [("", []), ("n\n", []), ("y\n", ["1.1", "1.2"])])
def test_it_says_how_much_and_asks_first(commons, fetch, monkeypatch, capsys, answer, asked):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert fetch() == (0 if asked else 1)
    assert "2 series, 0.00 GB\nGo on?" in capsys.readouterr().out
    assert commons.asked == asked


@pytest.mark.parametrize("sizes", [[100, 100], [100, 100, 60], [100, 100, 100, None]])
def test_half_a_series_is_never_kept_and_is_all_that_is_fetched_again(commons, fetch, tmp_path, sizes):
    commons.sizes["1.2"] = sizes
    assert fetch("--yes") != 0
    assert not (tmp_path / "out/LIDC-IDRI-0002").exists()
    commons.sizes.clear()
    assert fetch("--yes") == fetch() == 0
    assert commons.asked == ["1.1", "1.2", "1.2"]
    assert len(list((tmp_path / "out").rglob("*.dcm"))) == 6


def test_only_the_chosen_are_fetched(commons, fetch, tmp_path, capsys):
    assert fetch("--yes", "--patients", "2") == 0
    (tmp_path / "seriesuids.csv").write_text("1.1\n")
    for name in ("annotations.csv", "annotations_excluded.csv"):
        (tmp_path / name).write_text("seriesuid,coordX,coordY,coordZ,diameter_mm\n")
    assert fetch("--yes", "--luna16", tmp_path, "--patients", "2") == 1
    assert "LUNA16 has no LIDC-IDRI-0002" in capsys.readouterr().err
    assert fetch("--yes", "--luna16", tmp_path) == 0
    assert commons.asked == ["1.2", "1.1"]


def test_a_full_disk_is_refused_at_once(commons, fetch, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=500_000_000))
    assert fetch("--yes") == 1
    assert "0.50 GB free" in capsys.readouterr().err
    assert commons.asked == []
