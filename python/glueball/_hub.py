"""Downloads from the Hugging Face Hub."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

_FILES = [
    "config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-*-of-*.safetensors",
]


def download(name: str, *, revision: str | None = None) -> "Path":
    """Fetches a model's config and weights into the Hub's cache, for `load_pretrained`.

    Args:
        name: The model's name on the Hugging Face Hub, such as "distilbert/distilgpt2".
        revision: A branch, a tag or a commit. By default the main branch.

    Returns:
        The folder that holds them.
    """
    from pathlib import Path  # It would be a fifth of the time to import Glueball.

    try:
        hub = importlib.import_module("huggingface_hub")
    except ImportError as error:
        raise ImportError(
            f"download: fetching '{name}' needs huggingface_hub; pip install 'glueball[hub]'"
        ) from error
    return Path(hub.snapshot_download(name, revision=revision, allow_patterns=_FILES))
