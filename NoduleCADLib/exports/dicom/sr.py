"""DICOM SR: a TID 1500 measurement report with one group for each nodule."""

from collections.abc import Iterable

import highdicom as hd
from highdicom import sr
from pydicom import Dataset
from pydicom.uid import generate_uid

from ...findings import codes
from ...findings.codes import Code
from ...findings.model import Findings, Nodule
from ...findings.terms import location, rounded, side_of_nodule
from ...guidelines import Assessment, assess, reported, text
from ..source import Source
from .common import PRODUCT, concept, header_of, new_series

_SERIES_NUMBER = 9002

_CT_PROCEDURE = Code("25045-6", "LN", "CT unspecified body region")
_DEVICE = Code("121007", "DCM", "Device")
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_IMPRESSION = Code("121073", "DCM", "Impression")
_RECOMMENDATION = Code("121075", "DCM", "Recommendation")
_COMMENT = Code("121106", "DCM", "Comment")
_VOLUME = Code("118565006", "SCT", "Volume")
_LONG_AXIS = Code("103339001", "SCT", "Long axis")
_SHORT_AXIS = Code("103340004", "SCT", "Short axis")
_CERTAINTY = Code("111012", "DCM", "Certainty of Finding")
# The standard's "probability of cancer" would claim more than a rating learned from suspicion can.
_MALIGNANCY = Code("MALIGNANCY", "99NODULECAD", "Malignancy rating (learned from radiologists' suspicion)")
_OWN_MALIGNANCY = Code("OWN_MALIGNANCY", "99NODULECAD", "Malignancy rating (learned from a lab's own labels)")
_MM = Code("mm", "UCUM", "millimeter")
_MM3 = Code("mm3", "UCUM", "cubic millimeter")
_PERCENT = Code("%", "UCUM", "Percent")


def structured_report(source: Source, findings: Findings, seg: Dataset) -> Dataset:
    assessment = assess(findings)
    groups = [
        _group(nodule, segment, seg, source, findings, assessment)
        for nodule, segment in zip(reported(findings), seg.SegmentSequence, strict=False)
    ]
    report = _measurement_report(groups)
    report[0].ContentSequence.append(_impression(findings, assessment))
    files = {frame.path: frame for frame in source.frames}.values()
    return sr.ComprehensiveSR(
        evidence=[*(header_of(frame, source.subject) for frame in files), seg],
        content=report[0],
        is_complete=assessment.reviewed,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_MALIGNANCY.scheme, name=PRODUCT)],
        **new_series(findings, _SERIES_NUMBER, "measurements"),
    )


def _measurement_report(
    groups: list[sr.VolumetricROIMeasurementsAndQualitativeEvaluations],
) -> sr.MeasurementReport:
    device = sr.DeviceObserverIdentifyingAttributes(uid=generate_uid(entropy_srcs=[PRODUCT]), name=PRODUCT)
    # The template allows a report without measurements, but highdicom builds none.
    filler = sr.MeasurementsAndQualitativeEvaluations(sr.TrackingIdentifier(hd.UID(), PRODUCT))
    report = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(concept(_DEVICE), device)),
        procedure_reported=concept(_CT_PROCEDURE),
        imaging_measurements=groups or [filler],
    )
    if not groups:
        del report[0].ContentSequence[-1].ContentSequence
    return report


def _impression(findings: Findings, assessment: Assessment) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(concept(_EVALUATIONS), relationship_type="CONTAINS")
    container.ContentSequence = sr.ContentSequence(
        [
            *_texts(_IMPRESSION, [text.review_warning(findings, assessment), text.summary(findings)]),
            *_texts(_RECOMMENDATION, assessment.exam.lines if findings.review.guideline else ()),
            *_texts(_COMMENT, [findings.review.comment, *text.limits(findings)]),
        ]
    )
    return container


def _group(
    nodule: Nodule, segment: Dataset, seg: Dataset, source: Source, findings: Findings, assessment: Assessment
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    side, sizes = side_of_nodule(nodule), nodule.measurements
    models = text.models(findings)
    measurements = [
        _measurement(_VOLUME, sizes.volume_mm3, _MM3),
        _measurement(_LONG_AXIS, sizes.long_axis_mm, _MM),
        _measurement(_SHORT_AXIS, sizes.short_axis_mm, _MM),
        _measurement(
            _OWN_MALIGNANCY if nodule.rating.own_labels else _MALIGNANCY,
            100 * nodule.rating.malignancy,
            _PERCENT,
        ),
    ]
    if nodule.score is not None:
        measurements.append(_measurement(_CERTAINTY, 100 * nodule.score, _PERCENT))
    group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(segment.TrackingUID, segment.TrackingID),
        referenced_segment=sr.ReferencedSegment(
            seg.SOPClassUID,
            seg.SOPInstanceUID,
            segment.SegmentNumber,
            source_series=sr.SourceSeriesForSegmentation(source.frames[0].series_uid),
        ),
        finding_type=concept(codes.NODULE),
        finding_sites=[sr.FindingSite(concept(codes.LUNG), concept(codes.SIDES[side]) if side else None)],
        algorithm_id=sr.AlgorithmIdentification(
            PRODUCT, findings.software_version, [models] if models else None
        ),
        measurements=measurements,
    )
    advice = assessment.nodules.get(nodule.id)
    words = f"{location(nodule)}. {text.description(nodule, findings.review)}"
    group[0].ContentSequence.extend(
        [
            *_texts(_IMPRESSION, [words, text.brock_sentence(nodule, assessment)]),
            *_texts(_RECOMMENDATION, advice.lines if advice else ()),
            *_texts(_COMMENT, [text.provenance(nodule), nodule.review.comment]),
        ]
    )
    return group


def _measurement(name: Code, value: float, unit: Code) -> sr.Measurement:
    return sr.Measurement(concept(name), rounded(value), concept(unit))


def _texts(name: Code, paragraphs: Iterable[str]) -> list[sr.TextContentItem]:
    """One item, or none if there is nothing to say."""
    lines = [line for paragraph in paragraphs for line in text.typed_lines(paragraph)]
    return [sr.TextContentItem(concept(name), "\r\n".join(lines), "CONTAINS")] if lines else []
