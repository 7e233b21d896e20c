"""Transitions that ask for a change to be measured, and record that it has been."""

from msgspec.structs import replace

from woodlot.model.features.record import Feature, Measurement


def request(feature: Feature, measurement: Measurement) -> Feature:
    """Ask the supervisor for this measurement, in place of any other."""
    return replace(feature, measurement=measurement)


def finish(feature: Feature, measurement: Measurement, findings: int) -> Feature:
    """Record how many findings a measurement had, unless another has been asked for meanwhile."""
    if feature.measurement != measurement:
        return feature
    return replace(feature, measurement=replace(measurement, findings=findings))


def cancel(feature: Feature) -> Feature:
    """Give up a measurement that has not ended."""
    if feature.measurement and feature.measurement.findings is None:
        return replace(feature, measurement=None)
    return feature


def forget(feature: Feature) -> Feature:
    """Drop the measurement of a repository that no longer has a change."""
    return replace(feature, measurement=None)
