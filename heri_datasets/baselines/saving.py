"""The one format of saved models: `model.json` and `weights.safetensors`. Nothing is pickled."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from heri_datasets.baselines.model import Model
from heri_datasets.baselines.registry import model_class
from heri_spec import HeriError
from heri_spec.errors import blamed_on, needs_extra

DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


class Description(BaseModel):
    format: Literal[1] = 1
    model: str
    trained_on: dict[str, Any]
    feature_space: str | None
    options: dict[str, Any]
    facts: dict[str, Any]
    # What else the run wrote, and so all that replacing it may delete.
    files: list[str]


def save_model(name: str, model: Model, folder: Path) -> None:
    """Comes last in a run, since it lists the folder."""
    from safetensors.numpy import save

    # safetensors writes an array's memory as it lies, whatever its strides.
    weights = {key: np.asarray(array, order="C") for key, array in model.weights().items()}
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    model.save_files(folder)
    description = Description(
        model=name,
        trained_on=model.trained_on,
        feature_space=model.feature_space,
        # The device belongs to the machine, not to the model.
        options=model.options.model_dump(mode="json", exclude={"device"}),
        facts=model.facts,
        files=_contents(folder),
    )
    (folder / DESCRIPTION_FILE).write_text(description.model_dump_json(indent=2), encoding="utf-8")


def require_only_a_run(folder: Path) -> None:
    """Raise unless everything in the folder was written by `train`."""
    try:
        own = {DESCRIPTION_FILE, *_read_description(folder).files}
    except HeriError as error:
        raise HeriError(
            f"{folder} is not an earlier run, so it is not replaced. Choose a new folder."
        ) from error
    if foreign := set(_contents(folder)) - own:
        raise HeriError(
            f"{folder} holds {min(foreign)}, which no run wrote, so not even --overwrite replaces "
            "it. Choose a new folder, or move that out."
        )


def load_model(folder: str | Path, **options: Any) -> Model:
    """Load what `train` saved. `options`, such as `device`, replace the saved ones."""
    with needs_extra("baselines"):
        from safetensors.numpy import load_file

    folder = Path(folder).expanduser()
    saved = _read_description(folder)
    kind = model_class(saved.model)
    # Seeded, because building a network would otherwise draw from the caller's generator.
    with blamed_on(folder), needs_extra("baselines"), kind.seeded(0):
        model = kind(kind.Options.checked(saved.options | options), saved.facts)
        model.load_weights(load_file(folder / WEIGHTS_FILE))
        model.load_files(folder)
    model.feature_space, model.trained_on = saved.feature_space, saved.trained_on
    return model


def _read_description(folder: Path) -> Description:
    if not (folder / DESCRIPTION_FILE).is_file():
        raise HeriError(
            f"{folder} holds no {DESCRIPTION_FILE}. Give a folder that `heri train` wrote."
        )
    # A large city's training IDs would pass the size limit of `read_json`.
    with blamed_on(folder / DESCRIPTION_FILE):
        return Description.model_validate_json((folder / DESCRIPTION_FILE).read_bytes())


def _contents(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
