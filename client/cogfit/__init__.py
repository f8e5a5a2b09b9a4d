"""The client of a cogfit service, and its command line."""

from importlib import import_module
from typing import TYPE_CHECKING

from cogfit.errors import CogfitError, IncompleteError, UsageError

if TYPE_CHECKING:
    from cogfit.client import Client
    from cogfit.resources import Dataset, Figure, Job
else:

    def __getattr__(name: str) -> object:
        """Imports a public class at its first use, so that the command line's help loads no HTTP library."""
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module("cogfit.client" if name == "Client" else "cogfit.resources"), name)


__all__ = ["Client", "CogfitError", "Dataset", "Figure", "IncompleteError", "Job", "UsageError"]
