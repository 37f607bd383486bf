import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Format(StrEnum):
    text = "text"
    json = "json"


FormatOption = Annotated[Format, typer.Option(help="How to print the scores.")]
SchemeOption = Annotated[
    str | None,
    typer.Option(help="Other splits than the dataset's own: owner_disjoint or by_time."),
]


def command(
    dataset: Annotated[str, typer.Argument(help="A folder, or a name such as heri_graphs/venice.")],
    predictions: Annotated[
        Path, typer.Argument(help="A table that `heri train` wrote, or one in the study's layout.")
    ],
    split: Annotated[str, typer.Option(help="train, val or test.")] = "test",
    scheme: SchemeOption = None,
    format: FormatOption = Format.text,
) -> None:
    """Score a file of predictions against a city's labels."""
    from heri_datasets.evaluation.files import score_file
    from heri_datasets.loading import open_target

    ds = open_target(dataset)
    scores = score_file(ds.with_splits(scheme) if scheme else ds, predictions, split)
    print_scores(scores if format is Format.json else {split: scores}, format)


def print_scores(scores: dict[str, Any], format: Format) -> None:
    """As JSON, or as a table with a column for each split."""
    if format is Format.json:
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
