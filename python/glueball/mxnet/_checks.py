"""Checks of arguments that several modules make."""

from glueball import errors


class MismatchError(errors.ValueError, AssertionError):
    """Names, shapes or settings disagree. MXNet asserts these, so scripts catch that error."""


def check_choice(who: str, argument: str, given: object, *choices: str) -> None:
    """Raises unless `given` is one of `choices`."""
    if given not in choices:
        raise MismatchError(f"{who}: {argument} is {given!r}, but must be one of {choices}")
