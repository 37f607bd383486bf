"""Checks of a release or of published files against their spec."""

from heri_validation.findings import Finding, Report
from heri_validation.schemas import table_schema
from heri_validation.targets import validate

__all__ = ["Finding", "Report", "table_schema", "validate"]
