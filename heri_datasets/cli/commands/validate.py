import json
from typing import Annotated

import typer

from heri_datasets.cli.options import OutputFormat, Target, TextOrJson


def command(
    target: Target,
    output: OutputFormat = TextOrJson.text,
    complete: Annotated[
        bool, typer.Option("--complete", help="An absent part is an error.")
    ] = False,
) -> None:
    """Check a dataset against its spec.

    The exit status is 0 for no error, 1 for errors, and 2 if the check could not run.
    """
    from heri_datasets.checking import validate_target

    report = validate_target(target, complete)
    typer.echo(json.dumps(report.to_dict(), indent=1) if output is TextOrJson.json else report)
    raise typer.Exit(not report.ok)
