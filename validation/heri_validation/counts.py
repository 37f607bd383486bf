"""Counts against those that a manifest or the spec states."""

from collections.abc import Iterator, Mapping

from heri_spec.schema import Config
from heri_validation.codes import Severity
from heri_validation.findings import Finding, finding


def check_recorded(
    file: str, counted: Mapping[str, int], recorded: Mapping[str, int]
) -> Iterator[Finding]:
    for name, count in counted.items():
        if recorded.get(name) != count:
            message = f"The count is {count:,}, and the manifest says {recorded.get(name)}."
            yield finding("count-mismatch", file, message, column=name)


def check_expected(
    file: str | None, counted: Mapping[str, int], config: Config
) -> Iterator[Finding]:
    for name, count in counted.items():
        if (expected := config.expected.get(name, count)) != count:
            message = f"The count is {count:,}, and {config.name} should have {expected:,}."
            # Nothing says that a user's copy of a dataset must be whole.
            binding = bool(config.files) and name not in config.unconfirmed
            severity: Severity = "error" if binding else "warning"
            yield finding("count-mismatch", file, message, column=name, severity=severity)
