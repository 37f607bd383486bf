import json
from pathlib import Path
from typing import Annotated, Any

import typer

from heri_datasets.cli.options import OutputFormat, Target, TextOrJson

SYNTHETIC_NOTE = "The dataset is synthetic: these scores say nothing about real data."
SchemeOption = Annotated[
    str | None,
    typer.Option(help="Split the posts anew: published, owner_disjoint, by_time or random."),
]


def command(
    dataset: Target,
    predictions: Annotated[
        Path, typer.Argument(help="A table that `heri train` wrote, or one in the study's layout.")
    ],
    split: Annotated[str, typer.Option(help="train, val or test.")] = "test",
    scheme: SchemeOption = None,
    output: OutputFormat = TextOrJson.text,
) -> None:
    """Score a file of predictions against a city's labels."""
    from heri_datasets.evaluation.files import score_file
    from heri_datasets.evaluation.posts import with_scheme
    from heri_datasets.loading import open_target
    from heri_spec import HeriError

    city = open_target(dataset)
    if city.spec.reader != "city":
        raise HeriError(
            f"This scores only cities. For {city.spec.name}, `heri train` writes scores.json."
        )
    scores = score_file(with_scheme(city, scheme), predictions, split)
    if city.synthetic:
        typer.echo(SYNTHETIC_NOTE, err=True)
    print_scores(scores if output is TextOrJson.json else {split: scores}, output)


def print_scores(scores: dict[str, Any], output: TextOrJson) -> None:
    """As JSON, or as a table with a column for each split."""
    if output is TextOrJson.json:
        typer.echo(json.dumps(scores, indent=2))
        return
    names = list(dict.fromkeys(name for column in scores.values() for name in column))
    rows = [["", *scores]]
    rows += [[name, *(_cell(column.get(name, "")) for column in scores.values())] for name in names]
    width = max(len(row[0]) for row in rows)
    for name, *cells in rows:
        typer.echo(f"{name:{width}}" + "".join(f" {cell:>10}" for cell in cells))


def _cell(value: Any) -> str:
    return f"{value:.5f}" if isinstance(value, float) else str(value)
