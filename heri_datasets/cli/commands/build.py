from pathlib import Path
from typing import Annotated

import typer

from heri_datasets.cli.imports import quick_imports
from heri_datasets.cli.options import Overwrite


def command(
    recipe: Annotated[Path, typer.Argument(help="The city's YAML file.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The release's folder. By default NAME-VERSION, beside the recipe."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the models on this Dask cluster.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Ask Flickr, Commons and OpenStreetMap again.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Build a city from a recipe, as a validated release. Run it again to resume."""
    with quick_imports():
        from heri_builders.pipeline import build

    typer.echo(build(recipe, out, overwrite=overwrite, scheduler=scheduler, refresh=refresh))
