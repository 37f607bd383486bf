"""The companion datasets, converted whole on first use."""

import sys
from pathlib import Path

from heri_builders.companions import locate
from heri_datasets.stores.whole import cached_release, named_folder
from heri_spec.cache import conversions_of, drop_older_conversions, short_key
from heri_spec.errors import UnavailableError
from heri_spec.hashing import file_states
from heri_spec.published.files import name_after
from heri_spec.release import Release
from heri_spec.release.manifest import FORMAT_VERSION
from heri_spec.schema import Config, RemoteFile, Spec
from heri_spec.specs import find_config


def downloaded_samples(spec: Spec, config: Config, root: Path, verify: bool) -> Release:
    """A split that the mirror lacks is left out. One that fails to download is an error."""
    if not config.files:
        raise UnavailableError(
            f"{spec.name} is not downloaded for you. Give data_dir=, or {spec.name}:FOLDER to a "
            f"command. {spec.homepage}"
        )

    def folder_for(files: list[RemoteFile]) -> Path:
        return named_folder(spec, config, root, [(file.mirror_path, file.pin) for file in files])

    files = list(config.files)
    if not folder_for(files).exists():
        from heri_builders.fetch import Fetcher

        fetcher, optional = Fetcher(root), spec.split_files.values()
        files = [file for file in files if file.name not in optional or fetcher.may_have(file)]

    def make(target: Path) -> None:
        from heri_builders.companions.release import write_samples
        from heri_builders.fetch import Fetcher

        if spec.licence.on_request:
            print(f"{spec.title}: {spec.licence.terms} {spec.licence.url}", file=sys.stderr)
        paths = {file.name: Fetcher(root).get(file) for file in files}
        write_samples(target, spec, config, config.name, paths[files[-1].name].parent, paths)

    release = cached_release(root, folder_for(files), make, verify)
    release.config = config
    return release


def folder_samples(spec: Spec, name: str | None, path: Path, root: Path, verify: bool) -> Release:
    """`path` is the folder or, in it, the file that a configuration's `variant` would name."""
    config = find_config(spec, name or spec.configs[0].name)
    if path.is_file():
        path, config = path.parent, config.model_copy(update={"variant": path.name})
    if (found := locate(spec, path)) is None:
        raise UnavailableError(
            f"{path} does not hold {spec.name}'s files; docs/companions.md shows their layout."
        )
    folder, inputs = found
    if config.files and not name:
        # These lists could be of any configuration.
        config = Config(name=name_after(folder), version=config.version)

    def make(target: Path) -> None:
        from heri_builders.companions.release import write_samples

        own_name = name_after(folder) if config.name == "default" else config.name
        write_samples(target, spec, config, own_name, folder, {file.name: file for file in inputs})
        drop_older_conversions(target)

    conversions = conversions_of(root, spec.name, f"{folder} {config.name} {config.variant}")
    target = conversions / short_key(FORMAT_VERSION, spec.version, file_states(inputs))
    release = cached_release(root, target, make, verify)
    release.config, release.source_folder = config, folder
    return release
