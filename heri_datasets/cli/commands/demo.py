from pathlib import Path
from typing import Annotated

import typer

from heri_datasets.cli.imports import quick_imports
from heri_datasets.cli.options import Overwrite


def command(
    out: Annotated[
        Path | None, typer.Option(help="Write the release here; otherwise it is not kept.")
    ] = None,
    posts: Annotated[int | None, typer.Option(help="By default, as heri_graphs/demo has.")] = None,
    seed: int = 0,
    overwrite: Overwrite = False,
) -> None:
    """Build, validate, load and summarise a synthetic city. It needs no network."""
    from tempfile import TemporaryDirectory

    with quick_imports():
        from heri_builders.demo import write_demo
        from heri_datasets import load_dataset
        from heri_validation import validate

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = out or Path(scratch, "demo")
        write_demo(folder, posts, seed, overwrite)
        city = load_dataset("heri_graphs", data_dir=folder)
        report = validate(folder, complete=True)
        typer.echo(f"{city!r}\n\n{report}")
    raise typer.Exit(not report.ok)
