"""Exceptions and warnings."""


class Error(Exception):
    """Any failure but those of the operating system, which are OSError."""

    __module__ = "tracecmd"


class UsageError(Error, ValueError):
    """A bad event name, filter or query, or the use of a closed trace."""

    __module__ = "tracecmd"


class FormatError(Error):
    """The file is not a trace."""

    __module__ = "tracecmd"


class DamageError(Error):
    """The file is damaged. The message says where, and how."""

    __module__ = "tracecmd"


class UnsupportedError(Error):
    """This build, or the file, lacks what was asked for."""

    __module__ = "tracecmd"


class TraceWarning(UserWarning):
    """Something that the library noticed, and that did not stop it."""


class DamageWarning(TraceWarning):
    """Damaged data was left out of a trace that was opened with salvage=True."""


# By enum tracecmd_errc.
_SYSTEM = 1
_CLASSES: dict[int, type[Exception]] = {
    2: MemoryError,
    3: UsageError,
    4: FormatError,
    5: DamageError,
    6: DamageError,
    7: UnsupportedError,
}


def exception_for(code: int, errno: int, message: str) -> Exception:
    """What the extension raises for an error of the library."""
    if code == _SYSTEM:
        return OSError(errno, message)
    return _CLASSES.get(code, Error)(message)
