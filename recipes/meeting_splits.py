"""The voices, turns and noises of the training, development and test meetings. None is shared."""

from pathlib import Path

_PLACES = {"test": (0, 3), "dev": (1,), "train": (2, 4, 5)}  # among each six files


def readers(data: Path, split: str) -> list[Path]:
    """The folders of read-english that give a split its voices."""
    train, more, test = (
        sorted((data / "read-english" / part).iterdir()) for part in ("train", "more", "test")
    )
    held_out = train[4::5] + more[4::5]
    rest = [folder for folder in train + more if folder not in held_out]
    return {"train": rest, "dev": held_out, "test": test}[split]


def turn_files(data: Path, split: str) -> list[Path]:
    return _share(sorted(data.glob("meetings/turns/*.rttm")), split)


def noise_files(data: Path, split: str) -> list[Path]:
    return _share(sorted(data.glob("noise/*.opus")), split)


def _share(paths: list[Path], split: str) -> list[Path]:
    return [path for n, path in enumerate(paths) if n % 6 in _PLACES[split]]
