from pathlib import Path
from typing import Annotated

import typer

from heri_datasets.cli.commands.evaluate import SYNTHETIC_NOTE, SchemeOption, print_scores
from heri_datasets.cli.options import OutputFormat, Overwrite, Target, TextOrJson


def command(
    model: Annotated[
        str, typer.Option(help="Such as gcn, fusion, tabular, distillation, frozen or context.")
    ],
    dataset: Target = "",
    out: Annotated[Path | None, typer.Option(help="A new folder for the results.")] = None,
    scheme: SchemeOption = None,
    seed: Annotated[int | None, typer.Option(help="Seed of the model, not of the splits.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A model option. Can be repeated."),
    ] = None,
    options: Annotated[
        bool, typer.Option("--options", help="List the model's options and stop.")
    ] = False,
    overwrite: Overwrite = False,
    output: OutputFormat = TextOrJson.text,
) -> None:
    """Train a baseline, and write the model, scores, predictions and a loss plot."""
    from heri_datasets.baselines import train
    from heri_datasets.baselines.registry import model_class

    if options:
        for name, field in model_class(model).Options.model_fields.items():
            default = "" if field.is_required() else field.get_default(call_default_factory=True)
            typer.echo(f"{f'{name}={default}':28} {field.description or ''}")
        return
    if not dataset or out is None:
        raise typer.BadParameter("give a DATASET and --out, or --options.")
    given = dict(map(_name_and_value, settings or []))
    if own := sorted(given.keys() & {"dataset", "model", "out", "scheme", "overwrite"}):
        raise typer.BadParameter(f"{own[0]} is not a model option.", param_hint="--set")
    if seed is not None:
        given["seed"] = str(seed)
    run = train(dataset, model, out, scheme=scheme, overwrite=overwrite, **given)
    print_scores(run.scores, output)
    if run.model.trained_on.get("synthetic"):
        typer.echo(SYNTHETIC_NOTE, err=True)
    typer.echo(f"Wrote {out}", err=True)


def _name_and_value(setting: str) -> tuple[str, str | None]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise typer.BadParameter(f"write NAME=VALUE, not {setting!r}.", param_hint="--set")
    value = value.strip()
    return name.strip().replace("-", "_"), None if value == "None" else value
