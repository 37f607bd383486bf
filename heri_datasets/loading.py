"""`load_dataset`: from a name or a folder to a dataset."""

from pathlib import Path
from typing import Literal, overload

from heri_datasets.city import HeriGraphs
from heri_datasets.dataset import Dataset
from heri_datasets.stores.published import DownloadedCity, FolderCity
from heri_datasets.stores.whole import cached_release
from heri_spec.cache import cache_root
from heri_spec.errors import HeriError
from heri_spec.release import Release, Store
from heri_spec.release.store import is_release
from heri_spec.schema import Config, Spec
from heri_spec.specs import HERI_GRAPHS, find_config, load_spec, spec_versions, version_matches

Location = str | Path | None


@overload
def load_dataset(
    name: Literal["heri_graphs"],
    config: str | None = None,
    *,
    data_dir: Location = None,
    version: str | int | None = None,
    cache_dir: Location = None,
    verify: bool = False,
) -> HeriGraphs: ...


@overload
def load_dataset(
    name: str,
    config: str | None = None,
    *,
    data_dir: Location = None,
    version: str | int | None = None,
    cache_dir: Location = None,
    verify: bool = False,
) -> Dataset: ...


def load_dataset(
    name: str,
    config: str | None = None,
    *,
    data_dir: Location = None,
    version: str | int | None = None,
    cache_dir: Location = None,
    verify: bool = False,
) -> Dataset:
    """Open a dataset. Each part is fetched and converted when it is first used.

    Args:
        name: The dataset, such as "heri_graphs".
        config: One of its configurations, such as "venice". `heri list` shows them.
        data_dir: Instead of a configuration, a release or a folder of published files.
        version: The version wanted, whole ("1.0.0") or in part (1). By default the newest.
        cache_dir: By default HERI_CACHE, or the platform's cache folder.
        verify: Check the hash of every stored file, as well as its size and header.
    """
    spec, root = load_spec(name), cache_root(cache_dir)
    if data_dir is None:
        store = _named_store(spec, find_config(spec, config, version), root)
    else:
        store = _folder_store(spec, Path(data_dir).expanduser().resolve(), root, verify)
        _refuse_another(store, name, config, version, data_dir)
    if verify and data_dir is None:
        store.verify()
    return HeriGraphs(store)


def open_target(target: str | Path) -> Dataset:
    """A dataset as commands name it: a folder, or a name such as "heri_graphs/venice"."""
    folder = Path(target).expanduser()
    name, _, config = str(target).partition("/")
    if is_release(folder):
        return load_dataset(Release(folder).header.dataset, data_dir=folder)
    if is_name(target):
        config, _, version = config.partition("@")
        return load_dataset(name, config or None, version=version or None)
    if not folder.is_dir():
        raise HeriError(
            f"{target} is neither a folder nor a dataset's name, such as {HERI_GRAPHS}/venice. "
            "`heri list` shows the names."
        )
    return load_dataset(HERI_GRAPHS, data_dir=folder)


def is_name(target: str | Path) -> bool:
    """A name wins over a folder of the same spelling, which ./ before it then selects."""
    return str(target).partition("/")[0] in spec_versions() and not is_release(Path(target))


def _named_store(spec: Spec, config: Config, root: Path) -> Store:
    if config.synthetic_posts:
        return cached_release(spec, config, root, _write_demo)
    return DownloadedCity(spec, config, root)


def _write_demo(folder: Path) -> None:
    from heri_builders.demo import write_demo

    write_demo(folder, overwrite=True)


def _folder_store(spec: Spec, folder: Path, root: Path, verify: bool) -> Store:
    if not folder.is_dir():
        raise HeriError(
            f"{folder} is not a folder. Name a release, or a folder of published files."
        )
    store = Release(folder) if is_release(folder) else FolderCity(spec, folder, root)
    if verify:
        store.verify()
    if isinstance(store, Release):
        store.check()
    return store


def _refuse_another(
    store: Store, name: str, config: str | None, version: str | int | None, folder: str | Path
) -> None:
    header = store.header
    if header.dataset != name:
        raise HeriError(f"{folder} holds {header.dataset}, not {name}. Load it by that name.")
    if config and isinstance(store, Release) and config != header.name:
        raise HeriError(f"{folder} holds {header.name}, not {config}. Give data_dir= alone.")
    if not version_matches(header.version, version):
        raise HeriError(f"Invalid version={version}. {folder} holds version {header.version}.")
