import json

import typer

from heri_datasets.cli.options import OutputFormat, Target, TextOrJson


def command(target: Target, output: OutputFormat = TextOrJson.text) -> None:
    """Show a dataset's counts, licence and citation. A city is not downloaded for this."""
    from heri_datasets.loading import open_target
    from heri_datasets.views.summary import counts
    from heri_spec import HeriError

    dataset = open_target(target)
    if dataset.store.config is None:
        # A folder states no counts until it has been converted.
        for part in dataset.parts:
            try:
                dataset.part(part)
            except HeriError as error:
                typer.echo(f"{part}: {error}", err=True)
    if output is TextOrJson.json:
        about = {
            "counts": counts(dataset),
            "licence": dataset.licence,
            "citation": dataset.citation,
        }
        typer.echo(json.dumps(dataset.header.model_dump(mode="json") | about, indent=1))
    else:
        typer.echo(f"{dataset!r}\n\n{dataset.licence}\n{dataset.spec.citation.text}".strip())
