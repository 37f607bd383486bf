from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from heri_datasets.cli.imports import quick_imports
from heri_datasets.cli.options import DatasetArgument, Overwrite
from heri_spec import HeriError


class VerdictFormat(StrEnum):
    text = "text"
    json = "json"
    junit = "junit"
    github = "github"
    markdown = "markdown"


Accept = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A YAML file of accepted findings, as `code: reason` lines."),
]


def command(
    target: DatasetArgument,
    output: Annotated[VerdictFormat, typer.Option("--format", help="How to print the result.")] = (
        VerdictFormat.text
    ),
    complete: Annotated[
        bool, typer.Option("--complete", help="An absent part is an error.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Warnings fail too.")] = False,
    accept: Accept = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a Markdown summary.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Check a dataset against its spec.

    The exit status is 0 if it passes, 1 if it fails, and 2 if the check could not run.
    """
    with quick_imports():
        from heri_datasets.checking import validate_target
        from heri_datasets.targets import local_path
        from heri_validation.outputs import FORMATS
        from heri_validation.verdict import Verdict, read_accepted

    reads = [local_path(target), accept]
    wanted = [(VerdictFormat.junit, junit, ".xml"), (VerdictFormat.markdown, markdown, ".md")]
    files = {}
    for form, path, suffix in wanted:
        if path:
            from heri_spec.io.destinations import output_file

            files[form] = output_file(path, overwrite, reads=reads, suffix=suffix)
    if len({file.path.resolve() for file in files.values()}) < len(files):
        raise HeriError("--junit and --markdown name the same file. Give each its own.")
    accepted = read_accepted(accept)
    verdict = Verdict(validate_target(target, complete), strict, accepted)
    with ExitStack() as together:
        for form, file in files.items():
            staged = together.enter_context(file.staged())
            staged.write_text(f"{FORMATS[form](verdict, target)}\n", encoding="utf-8")
    typer.echo(FORMATS[output](verdict, target))
    raise typer.Exit(not verdict.ok)
