"""Reads the service's settings, and words what is wrong with them."""

from pydantic import ValidationError

from cogfit.errors import UsageError
from cogfit_jobs.settings import DatabaseSettings


def load[S: DatabaseSettings](kind: type[S]) -> S:
    try:
        return kind()
    except ValidationError as invalid:
        faults = (f"COGFIT_{str(error['loc'][0]).upper()}: {error['msg']}." for error in invalid.errors())
        raise UsageError("\n".join(faults)) from None
