"""The report in words. The text to paste and the PDF are made of the same sentences."""

import unicodedata

from ..findings.decisions import ExamReview
from ..findings.model import Findings, Nodule
from ..findings.terms import (
    CHANGE_NAMES,
    CLASS_NAMES,
    GUIDELINE_NAMES,
    class_of,
    location,
    malignancy_label,
    nodule_name,
    percent,
    rounded,
    size_text,
)
from .assessment import Assessment, assess, reported
from .sizes import sizes_of

# The classes that a radiologist would dictate.
_DESCRIPTORS = {
    ("margin", "sharp"): "sharp margin",
    ("margin", "poorly_defined"): "poorly defined margin",
    ("spiculation", "present"): "spiculated",
    ("lobulation", "present"): "lobulated",
    ("calcification", "present"): "calcified",
    ("sphericity", "round"): "round",
    ("sphericity", "elongated"): "elongated",
}


def report_text(findings: Findings) -> str:
    assessment = assess(findings)
    nodules = [line for n in reported(findings) for line in _nodule_lines(n, findings, assessment)]
    guideline = GUIDELINE_NAMES.get(findings.review.guideline or "")
    footnote = f" * {malignancy_label(reported(findings))}." if nodules else ""
    sections = [
        [review_warning(findings, assessment)],
        _section("PATIENT", [patient_facts(findings.review)]),
        _section("FINDINGS", nodules or [summary(findings)]),
        _section(
            "IMPRESSION",
            [
                summary(findings),
                f"Guideline: {guideline}." if guideline else "",
                *assessment.exam.lines,
                *typed_lines(findings.review.comment),
            ],
        ),
        _section("LIMITS", limits(findings)),
        [f"NoduleCAD {findings.software_version}.{footnote}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if any(lines)) + "\n"


def _section(title: str, lines: list[str]) -> list[str]:
    return [title, *filter(None, lines)] if any(lines) else []


def _nodule_lines(nodule: Nodule, findings: Findings, assessment: Assessment) -> list[str]:
    advice = assessment.nodules.get(nodule.id)
    rating = f"Malignancy rating* {percent(nodule.rating.malignancy)}."
    details = [
        f"{rating} {brock_sentence(nodule, assessment)}".strip(),
        *(advice.lines if advice else ()),
        *typed_lines(nodule.review.comment),
    ]
    status = " (unreviewed)" if nodule.review.status == "unreviewed" else ""
    where = f"{location(nodule)}, {image_reference(nodule, findings)}"
    first = f"{nodule_name(nodule)}{status}: {where}. {description(nodule, findings.review)}"
    return [first, *(f"    {line}" for line in details)]


def review_warning(findings: Findings, assessment: Assessment) -> str:
    """Empty once the review is complete."""
    if assessment.reviewed:
        return ""
    nodules = reported(findings)
    waiting = sum(nodule.review.status == "unreviewed" for nodule in nodules)
    if not waiting:
        return "UNREVIEWED: no reader has confirmed that there is no nodule."
    marks = "this mark" if len(nodules) == 1 else "these marks"
    which = marks if waiting == len(nodules) else f"{waiting} of these {len(nodules)} marks"
    return f"UNREVIEWED: no reader has confirmed {which}."


def summary(findings: Findings) -> str:
    nodules = reported(findings)
    if not nodules:
        return "No lung nodule." if findings.review.no_nodules else "No nodule is marked."
    largest = max(nodules, key=lambda nodule: sizes_of(nodule).total_mm)
    count = "One lung nodule:" if len(nodules) == 1 else f"{len(nodules)} lung nodules. The largest is"
    kind = CLASS_NAMES[class_of(largest, "consistency")].lower()
    mean = mean_text(largest, findings.review)
    return f"{count} {nodule_name(largest)}, {kind}, mean diameter {mean}, {location(largest).lower()}."


def image_reference(nodule: Nodule, findings: Findings) -> str:
    series = "" if findings.series_number is None else f"series {findings.series_number}, "
    return f"{series}image {nodule.measurements.slice_number}"


def mean_text(nodule: Nodule, exam: ExamReview) -> str:
    return _graded_text(sizes_of(nodule).total_mm, exam)


def _graded_text(size_mm: float, exam: ExamReview) -> str:
    """Rounded as the chosen guideline rounds, so that the printed size is the graded one."""
    decimals = 0 if exam.guideline == "fleischner" else 1
    return f"{rounded(size_mm, decimals):.{decimals}f} mm"


def description(nodule: Nodule, exam: ExamReview) -> str:
    consistency, review, solid_mm = class_of(nodule, "consistency"), nodule.review, sizes_of(nodule).solid_mm
    sizes = [f"{size_text(nodule)} (mean {mean_text(nodule, exam)})"]
    if consistency == "part_solid" and solid_mm:
        sizes.append(f"solid part {_graded_text(solid_mm, exam)}")
    sizes.append(f"volume {nodule.measurements.volume_mm3:.0f} mm3")
    words = [word for (attribute, name), word in _DESCRIPTORS.items() if class_of(nodule, attribute) == name]
    if review.juxtapleural:
        words.append("juxtapleural with benign shape")
    if review.benign_calcium_or_fat:
        words.append("benign calcium or fat")
    change = "" if review.change == "baseline" else f" {CHANGE_NAMES[review.change]}."
    return f"{CLASS_NAMES[consistency]} nodule, {', '.join(sizes)}. {', '.join(words).capitalize()}.{change}"


def patient_facts(exam: ExamReview) -> str:
    """Only what the reader gave."""
    answers = {
        "Family history of lung cancer": exam.family_history,
        "Emphysema": exam.emphysema,
        "High risk": exam.high_risk,
        "Known cancer or immunosuppression": exam.known_cancer_or_immunosuppressed,
    }
    facts = [
        "" if exam.age_years is None else f"Age {exam.age_years}",
        (exam.sex or "").capitalize(),
        *(f"{name}: {'yes' if answer else 'no'}" for name, answer in answers.items() if answer is not None),
    ]
    return " ".join(f"{fact}." for fact in facts if fact)


def limits(findings: Findings) -> list[str]:
    unsearched = ["The detector did not search this scan."] if findings.min_score is None else []
    return [*unsearched, *findings.notes]


def models(findings: Findings) -> str:
    return "; ".join(f"{role}: {name}" for role, name in findings.models.items())


def brock_sentence(nodule: Nodule, assessment: Assessment) -> str:
    """Empty until the reader has given every fact."""
    brock = assessment.brock.get(nodule.id)
    return f"{brock.text}." if brock and brock.risk is not None else ""


def provenance(nodule: Nodule) -> str:
    review = nodule.review
    steps = [
        "Picked by the reader" if nodule.score is None else f"Detected with score {nodule.score:.2f}",
        "outline edited" if review.outline_edited else "",
        "accepted by the reader" if review.status == "accepted" else review.status,
    ]
    return f"{'; '.join(filter(None, steps))}."


def typed_lines(typed: str) -> list[str]:
    """Someone's text, without blank lines and the control characters that no format can hold."""
    lines = (
        "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in line).strip()
        for line in typed.splitlines()
    )
    return list(filter(None, lines))
