from pathlib import Path
from typing import Annotated

import typer

from heri_datasets.cli.options import Overwrite


def command(
    model: Annotated[Path, typer.Argument(help="A folder that `heri train` wrote.")],
    rows: Annotated[
        str, typer.Argument(help="A dataset's folder or name, or a file that the model takes.")
    ],
    out: Annotated[Path, typer.Option(help="A new tab-separated file for the predictions.")],
    overwrite: Overwrite = False,
) -> None:
    """Predict with a trained model."""
    from heri_datasets.baselines import load_model
    from heri_spec.atomic import staged_file

    with staged_file(out, overwrite=overwrite) as scratch:
        predictions = load_model(model).predict(rows)
        predictions.write(scratch)
    typer.echo(f"Wrote {len(predictions.ids):,} rows to {out}", err=True)
