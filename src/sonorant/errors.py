"""The errors that users are meant to see. Anything else that escapes is a bug."""

from os import PathLike


class SonorantError(Exception):
    """Something is wrong with an input: says which one, why, and what to do about it."""

    def __init__(
        self, cause: str, remedy: str = "", *, path: str | PathLike[str] | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.path = path

    def __str__(self) -> str:
        where = f"{self.path}: " if self.path is not None else ""
        return f"{where}{self.cause}. {self.remedy}".rstrip()


class UsageError(SonorantError):
    """The request itself is wrong, so no input was worked on."""
