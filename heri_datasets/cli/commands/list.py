import json

import typer

from heri_datasets.cli.options import OutputFormat, TextOrJson


def command(output: OutputFormat = TextOrJson.text) -> None:
    """List the datasets that can be loaded by name."""
    from heri_spec.specs import all_configs, load_spec, spec_versions

    entries = [
        {
            "name": f"{spec.name}/{config.name}",
            "version": config.version,
            "licence": spec.licence.id,
            "description": config.description,
        }
        for spec in map(load_spec, spec_versions())
        for config in all_configs(spec)
    ]
    if output is TextOrJson.json:
        typer.echo(json.dumps(entries, indent=1))
        return
    widths = {key: max(len(entry[key]) for entry in entries) for key in entries[0]}
    for entry in entries:
        typer.echo("  ".join(text.ljust(widths[key]) for key, text in entry.items()).rstrip())
