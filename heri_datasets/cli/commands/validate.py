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
    """Check a dataset against its spec. Exits with 0 for no error, 1 for errors, 2 if it cannot run."""
    from heri_datasets.loading import is_name, open_target
    from heri_validation import validate

    report = (
        open_target(target).validate(complete) if is_name(target) else validate(target, complete)
    )
    typer.echo(json.dumps(report.to_dict(), indent=1) if output is TextOrJson.json else report)
    raise typer.Exit(not report.ok)
