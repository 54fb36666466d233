"""Where compiled kernels and computed references are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A folder under `PINNARENA_CACHE`, or under the user's cache. Deleting it costs only time."""
    folder = Path(os.environ.get("PINNARENA_CACHE") or user_cache_path("pinnarena")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
