"""The errors that services raise, and the one place where they become status codes."""

import errno
import sqlite3
import sys

import grpc

from tacit.core.errors import DataError

_DISK_FULL = "the server's disk is full, or takes no writes; free some space"
_POSTGRES_DISK_FULL = "53100"
# SQLite reports a quota or a file-size limit, and no room for its index of the log, as I/O errors.
_SQLITE_CANNOT_WRITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class ServiceError(Exception):
    """A failure whose message is fit to show to the caller."""

    code = grpc.StatusCode.INTERNAL


class InvalidArgumentError(ServiceError):
    """The request or a setting is wrong."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class UnauthenticatedError(ServiceError):
    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDeniedError(ServiceError):
    code = grpc.StatusCode.PERMISSION_DENIED


class NotFoundError(ServiceError):
    code = grpc.StatusCode.NOT_FOUND


class AlreadyExistsError(ServiceError):
    code = grpc.StatusCode.ALREADY_EXISTS


class FailedPreconditionError(ServiceError):
    """Trying again will not help until someone changes something."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class ResourceExhaustedError(ServiceError):
    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class DiskFullError(ResourceExhaustedError):
    pass


class UnavailableError(ServiceError):
    """Trying again later may help."""

    code = grpc.StatusCode.UNAVAILABLE


def explain(error: BaseException) -> ServiceError | None:
    """The error as a caller should see it, or None for a bug."""
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0])
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, DataError):
        return InvalidArgumentError(str(error))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFullError(_DISK_FULL)
    # SQLAlchemy is slow to import, and a process that never imported it has no database errors.
    return _explain_database(error) if "sqlalchemy" in sys.modules else None


def _explain_database(error: BaseException) -> ServiceError | None:
    from sqlalchemy import exc

    if isinstance(error, exc.TimeoutError):
        return UnavailableError("the database is unavailable: every connection to it is busy")
    if not isinstance(error, exc.DBAPIError):
        return None
    if (
        getattr(error.orig, "sqlite_errorcode", None) in _SQLITE_CANNOT_WRITE
        or getattr(error.orig, "sqlstate", None) == _POSTGRES_DISK_FULL
    ):
        return DiskFullError(_DISK_FULL)
    if isinstance(error, exc.OperationalError | exc.InterfaceError) or error.connection_invalidated:
        # The driver's first line has the cause; SQLAlchemy's own text would add the statement.
        cause = str(error.orig).partition("\n")[0]
        return UnavailableError(f"the database is unavailable: {cause}")
    return None
