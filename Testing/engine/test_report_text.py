import subprocess
import sys
from dataclasses import replace

import pytest

from NoduleCADLib.findings import terms
from NoduleCADLib.findings.description import ATTRIBUTES, EDICNET_ATTRIBUTES
from NoduleCADLib.guidelines import assess, report_text
from NoduleCADLib.version import __version__
from Testing.engine.report_cases import findings, nodule


def test_a_reviewed_report_in_full():
    reviewed = findings(
        nodule(
            12.04, "part_solid", short_mm=9.25, solid_mm=7, lobe="left_upper", comment="Abuts the fissure."
        ),
        nodule(25, id=2, status="rejected", comment="A vessel."),
        guideline="lung_rads",
        age_years=62,
        sex="male",
        family_history=False,
        emphysema=True,
    )
    assert report_text(replace(reviewed, notes=("The slices are thick.",))).splitlines() == [
        "PATIENT",
        "Age 62. Male. Family history of lung cancer: no. Emphysema: yes.",
        "",
        "FINDINGS",
        "N1: Left upper lobe, series 3, image 41. Part-solid nodule, 12.0 x 9.3 mm (mean 10.7 mm), "
        "solid part 7.0 mm, volume 873 mm3. Sharp margin, round.",
        "    Malignancy rating* 42%. Brock risk 16.6%.",
        "    Lung-RADS 4A: CT at 3 months.",
        "    Rule: part-solid, baseline, 6 mm or more, solid part 6 to under 8 mm.",
        "    Abuts the fissure.",
        "",
        "IMPRESSION",
        "One lung nodule: N1, part-solid, mean diameter 10.7 mm, left upper lobe.",
        "Guideline: Lung-RADS v2022 (screening).",
        "Lung-RADS 4A: CT at 3 months.",
        "Rule: the highest category, from N1.",
        "",
        "LIMITS",
        "The slices are thick.",
        "",
        f"NoduleCAD {__version__}. * Malignancy rating (learned from radiologists' suspicion, not from "
        "pathology).",
    ]


def test_no_guideline_is_assumed():
    text = report_text(findings(nodule(20)))
    assert "No guideline is chosen." in text
    assert not any(word in text for word in ("Lung-RADS", "months", "Brock", "PATIENT"))


@pytest.mark.parametrize(
    ("given", "warning"),
    [
        (findings(nodule(status="unreviewed")), "this mark"),
        (findings(nodule(), nodule(id=2, status="unreviewed")), "1 of these 2 marks"),
        (findings(nodule(status="rejected")), "that there is no nodule"),
        (findings(), "that there is no nodule"),
    ],
)
def test_an_unfinished_review_says_so_first(given, warning):
    assert report_text(given).startswith(f"UNREVIEWED: no reader has confirmed {warning}.")
    assert "No lung nodule" not in report_text(given)


def test_the_reader_can_clear_a_scan():
    assert report_text(findings(no_nodules=True)).startswith("FINDINGS\nNo lung nodule.")


def test_marks_under_the_least_score_are_left_out():
    faint = replace(nodule(20, id=2, status="unreviewed"), score=0.1)
    assert assess(findings(nodule(5), faint, guideline="lung_rads")).exam.category == "2"


def test_a_scan_that_was_not_searched_says_so():
    assert "did not search" in report_text(replace(findings(nodule()), min_score=None))


def test_the_printed_mean_is_the_graded_one():
    assert "(mean 9 mm)" in report_text(findings(nodule(9, short_mm=8), guideline="fleischner"))


def test_every_attribute_and_class_has_a_name():
    assert list(terms.ATTRIBUTE_NAMES) == list(ATTRIBUTES)
    assert set(terms.CLASS_NAMES) == {
        name for classes in (ATTRIBUTES | EDICNET_ATTRIBUTES).values() for name in classes
    }
    assert terms.explanation(nodule()) == "The rating is raised by diameter, and lowered by margin (sharp)."


def test_a_sign_that_is_rated_absent_is_not_given_as_a_cause():
    rating = replace(nodule().rating, explanation={"lobulation": 0.1, "spiculation": -0.05})
    assert terms.explanation(replace(nodule(), rating=rating)) == (
        "The rating is raised by possible lobulation, and lowered by spiculation (absent)."
    )


def test_a_percentage_never_claims_certainty():
    assert [terms.percent(share) for share in (0.001, 0.005, 0.994, 0.999)] == ["<1%", "1%", "99%", ">99%"]
    assert [terms.percent(share, 1) for share in (0.0001, 0.001, 0.999)] == ["<0.1%", "0.1%", "99.9%"]


def test_slicers_own_process_can_import_the_guidelines():
    heavy = ["torch", "SimpleITK", "matplotlib", "scipy", "pydicom", "typst"]
    code = f"import sys; sys.modules.update(dict.fromkeys({heavy})); import NoduleCADLib.guidelines"
    subprocess.run([sys.executable, "-c", code], check=True)
