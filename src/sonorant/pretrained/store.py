"""Fetching a checkpoint, and keeping its converted form in the user's cache."""

import hashlib
import io
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from sonorant.errors import SonorantError, UsageError
from sonorant.pretrained.checkpoint import FILES, WEIGHTS
from sonorant.types import Progress

logger = logging.getLogger(__name__)

DEFAULT = "nvidia/parakeet-tdt-0.6b-v3"
_LAYOUT = 1  # of the converted files: a change to the graphs needs a new number
_MANIFEST = "manifest.json"


def cache_folder() -> Path:
    return Path(os.environ.get("SONORANT_CACHE") or user_cache_path("sonorant", appauthor=False))


def converted(source: Path | None, *, quantised: bool, progress: Progress) -> Path:
    """The folder of graphs for the checkpoint in `source`, or for the default one."""
    name, origin = DEFAULT.replace("/", "--"), []
    if source:
        if missing := [file for file in FILES if not (source / file).is_file()]:
            remedy = f"Name a folder that holds {', '.join(FILES)} of a model like {DEFAULT}."
            raise UsageError(f"lacks {', '.join(missing)}", remedy, path=source)
        name = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]
        origin = [_stamp(source / file) for file in FILES]
    target = cache_folder() / f"{name}-{'int8' if quantised else 'float32'}-v{_LAYOUT}"
    if _is_sound(target, origin):
        return target

    from sonorant.pretrained.conversion import convert

    with _locked(target):
        if _is_sound(target, origin):  # another process made it meanwhile
            return target
        if target.exists():
            logger.warning("%s is damaged or out of date, and is being made again", target)
        source = source or _download(progress)
        with _draft(target) as draft:
            convert(source, draft, quantised=quantised, progress=progress)
            files = {path.name: [*_stamp(path), _digest(path)] for path in draft.iterdir()}
            (draft / _MANIFEST).write_text(json.dumps({"origin": origin, "files": files}))
    return target


def fetched(repository: str, file: str, digest: str) -> Path:
    """A small file with this SHA-256, from Hugging Face's cache if it is there and sound."""
    import huggingface_hub as hub

    held = hub.try_to_load_from_cache(repository, file)
    if isinstance(held, str) and _digest(Path(held)) == digest:
        return Path(held)
    logger.info("Fetching %s from Hugging Face, once", repository)
    try:
        path = Path(hub.hf_hub_download(repository, file, force_download=isinstance(held, str)))
    except Exception as error:  # the client passes on the errors of whichever transport it uses
        raise SonorantError(f"{repository} could not be downloaded ({_reason(error)})") from error
    if _digest(path) != digest:
        raise SonorantError(f"{repository} is not the version that Sonorant was made for")
    return path


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _is_sound(folder: Path, origin: list[list[int]]) -> bool:
    """Hashing takes as long as loading, so only files that were touched since are hashed."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        return manifest["origin"] == origin and all(
            _stamp(folder / name) == stamp or _digest(folder / name) == digest
            for name, (*stamp, digest) in manifest["files"].items()
        )
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            yield
    except OSError as error:
        cause = f"the recogniser cannot be stored here ({error.strerror or error})"
        remedy = "Make room, or set SONORANT_CACHE to another folder."
        raise SonorantError(cause, remedy, path=target.parent) from error


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """An empty folder, which takes the place of `target` if the block succeeds."""
    draft = Path(f"{target}.partial")
    shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
    draft.mkdir()
    try:
        yield draft
        for path in draft.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        shutil.rmtree(target, ignore_errors=True)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _download(progress: Progress) -> Path:
    """Into Hugging Face's own cache, which other programs share."""
    import huggingface_hub as hub
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            total, start = options.get("total"), options.get("initial", 0)
            super().__init__(total=total, initial=start, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and file == WEIGHTS:
                progress("Downloading the recogniser", self.n, self.total)

    held = hub.try_to_load_from_cache(DEFAULT, WEIGHTS)
    if isinstance(held, str):
        weights = Path(held).resolve()  # named by its hash, where the system has links
        if weights.name == WEIGHTS or weights.name == _digest(weights):
            if all(Path(held).with_name(file).is_file() for file in FILES):
                return Path(held).parent
        else:
            weights.unlink()
    logger.info("Fetching %s (2.5 GB, licence CC BY 4.0) from Hugging Face, once", DEFAULT)
    try:
        for file in FILES:
            path = hub.hf_hub_download(DEFAULT, file, tqdm_class=Bar)
    except Exception as error:  # the client passes on the errors of whichever transport it uses
        raise SonorantError(
            f"{DEFAULT} could not be downloaded ({_reason(error)})",
            f"To work offline, copy its {', '.join(FILES)} to a folder and give --model FOLDER, "
            "or use a model of Sonorant's own: --model english --lm ARPA, or one from "
            "`sonorant train`.",
        ) from error
    return Path(path).parent
