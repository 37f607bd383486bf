from pathlib import Path
from typing import Annotated

import typer

from heri_datasets.cli.commands.validate import Accept
from heri_datasets.cli.imports import quick_imports
from heri_datasets.cli.options import DatasetArgument, Overwrite


def command(
    target: DatasetArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "report.html"
    ),
    accept: Accept = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML page of findings, maps and charts, which opens without a network."""
    with quick_imports():
        from heri_datasets.report import write_report

    verdict = write_report(target, out, accept=accept, overwrite=overwrite)
    typer.echo(f"Wrote {out}: {verdict.summary}.")
