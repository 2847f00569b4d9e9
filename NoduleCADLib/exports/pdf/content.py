"""Everything that the PDF says and shows, as plain data."""

import datetime
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pydicom.valuerep import DA, PersonName

from ...findings.description import ATTRIBUTES
from ...findings.model import Findings, Nodule, Result
from ...findings.terms import (
    ATTRIBUTE_NAMES,
    CLASS_NAMES,
    GUIDELINE_NAMES,
    class_of,
    explanation,
    location,
    malignancy_label,
    model_class,
    nodule_name,
    percent,
    size_text,
)
from ...guidelines import Assessment, assess, reported, text
from ...scan import Scan
from ..source import Source
from .pictures import LUNG_LEVEL_HU, LUNG_WIDTH_HU, key_images, overview

if TYPE_CHECKING:
    from ..reports import Features


def content_of(
    scan: Scan, source: Source | None, result: Result, features: "Features", name: str
) -> dict[str, Any]:
    findings = result.findings
    nodules, assessment = reported(findings), assess(findings)
    guideline = GUIDELINE_NAMES.get(findings.review.guideline or "")
    patient = _patient(source) if source else _given(("Scan", name))
    pictures = {nodule.id: key_images(scan, nodule, result.masks[nodule.id], features) for nodule in nodules}
    return {
        "warning": text.review_warning(findings, assessment),
        "patient": patient or [("Patient", "Not named in the scan")],
        "identity": [value for label, value in patient if label in ("Patient", "Patient ID", "Scan")],
        "scan": _scan(scan, source, findings),
        "facts": text.patient_facts(findings.review),
        "summary": text.summary(findings),
        "guideline": guideline,
        "advice": assessment.exam.lines,
        "comment": text.typed_lines(findings.review.comment),
        "overview": asdict(overview(scan, [(nodule, result.masks[nodule.id]) for nodule in nodules])),
        "nodules": [
            _nodule(nodule, findings, assessment)
            | {"pictures": [picture and asdict(picture) for picture in pictures[nodule.id]]}
            for nodule in nodules
        ],
        "limits": text.limits(findings),
        "method": _method(findings, projected=any(all(some) for some in pictures.values())),
        "rating_label": malignancy_label(nodules),
        "made": f"NoduleCAD {findings.software_version}, {datetime.datetime.now():%Y-%m-%d %H:%M}",
    }


def _patient(source: Source) -> list[tuple[str, str]]:
    subject = source.subject
    return _given(
        ("Patient", _name(subject.PatientName)),
        ("Patient ID", subject.PatientID),
        ("Born", _date(subject.PatientBirthDate)),
        ("Sex", subject.PatientSex),
        ("Study date", _date(subject.StudyDate)),
        ("Accession", subject.AccessionNumber),
    )


def _scan(scan: Scan, source: Source | None, findings: Findings) -> list[tuple[str, str]]:
    first = source.frames[0] if source else None
    series = (findings.series_number, first and first.dataset.get("SeriesDescription"))
    step_mm, row_mm, column_mm = scan.hu.spacing_mm
    thickness = f", {first.thickness_mm:.3g} mm thick" if first and first.thickness_mm else ""
    return _given(
        ("Study", source.subject.get("StudyDescription", "") if source else ""),
        ("Series", ", ".join(str(part) for part in series if part not in (None, ""))),
        ("Images", f"{len(source.frames if source else scan.hu.array)}{thickness}"),
        ("Voxels", f"{column_mm:.2f} x {row_mm:.2f} x {step_mm:.2f} mm"),
    )


def _given(*pairs: tuple[str, object]) -> list[tuple[str, str]]:
    return [(label, str(value)) for label, value in pairs if value]


def _date(dicom_date: str) -> str:
    date = DA(dicom_date)
    return date.isoformat() if date else ""


def _name(name: PersonName) -> str:
    """Family name first, in each of the scripts that the header gives."""
    groups = [[part for part in group.split("^") if part] for group in str(name).split("=")]
    first, *others = groups
    written = [", ".join(filter(None, (*first[:1], " ".join(first[1:])))), *map(" ".join, others)]
    return " / ".join(filter(None, written))


def _nodule(nodule: Nodule, findings: Findings, assessment: Assessment) -> dict[str, Any]:
    advice = assessment.nodules.get(nodule.id)
    return {
        "name": nodule_name(nodule),
        "unreviewed": nodule.review.status == "unreviewed",
        "location": location(nodule),
        "image": nodule.measurements.slice_number,
        "reference": text.image_reference(nodule, findings),
        "type": CLASS_NAMES[class_of(nodule, "consistency")],
        "size": size_text(nodule),
        "mean": text.mean_text(nodule, findings.review),
        "volume": f"{nodule.measurements.volume_mm3:.0f}",
        "description": text.description(nodule, findings.review),
        "provenance": text.provenance(nodule),
        "category": advice and advice.category,
        "advice": advice.lines if advice else (),
        "brock": text.brock_sentence(nodule, assessment),
        "comment": text.typed_lines(nodule.review.comment),
        "rating": percent(nodule.rating.malignancy),
        "explanation": explanation(nodule),
        "attributes": [_attribute(nodule, name) for name in ATTRIBUTES],
    }


def _attribute(nodule: Nodule, name: str) -> dict[str, Any]:
    rated = model_class(nodule, name)
    chosen = nodule.review.overrides.get(name, rated)
    return {
        "name": ATTRIBUTE_NAMES[name],
        "class": CLASS_NAMES[rated],
        # The diameter's class is measured, so it has no probability.
        "probability": "" if name == "diameter" else percent(nodule.rating.attributes[name][rated]),
        "reader": None if chosen == rated else CLASS_NAMES[chosen],
        "effect": nodule.rating.explanation.get(name),
    }


def _method(findings: Findings, *, projected: bool) -> list[str]:
    searched = (
        "" if findings.min_score is None else f"Marks are listed from a score of {findings.min_score:.2f}. "
    )
    projection = " The learned projection is the detector's own view of the same slab as the MIP." * projected
    models = text.models(findings)
    return [
        f"{searched}Both axes are measured in the axial plane. CT images have window {LUNG_WIDTH_HU}, level "
        f"{LUNG_LEVEL_HU} HU.{projection}",
        *([f"Models ({models})."] if models else []),
    ]
