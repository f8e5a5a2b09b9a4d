"""What the package `cogfit_server` adds to the client, where it is installed.

The client works without it, for a service at a URL. So it is looked up by name when it is wanted, and never imported
at a module's top. An entry point would do the same, but reading every installed package's metadata slows the help.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from cogfit.errors import UsageError

if TYPE_CHECKING:
    import typer

    from cogfit.connection import Connection

_PACKAGE = "cogfit_server"
COMMANDS = ("serve", "stop", "systemd", "api", "worker", "migrate", "backup", "restore", "keys", "quotas")
_HOW_TO_INSTALL = (
    "the whole of cogfit, and this is only its client. To get it, run `pip uninstall cogfit-client`, and then "
    "`pip install .` in a clone of cogfit, or install its whole wheel."
)


def add_commands(app: typer.Typer) -> None:
    """Adds the commands that run and administer a service, or else ones that say how to get them."""
    if find_spec(_PACKAGE):
        resolve_name(f"{_PACKAGE}.commands:add_to")(app)
        return
    app.info.epilog = f"The commands that run and administer a service, such as serve, need {_HOW_TO_INSTALL}"
    any_arguments = {"allow_extra_args": True, "ignore_unknown_options": True}
    for name in COMMANDS:
        app.command(name, hidden=True, add_help_option=False, context_settings=any_arguments)(_refuse)


def _refuse() -> None:
    raise UsageError(f"This command needs {_HOW_TO_INSTALL}")


def embedded_stack(report: Callable[[str], None]) -> AbstractContextManager[Connection]:
    """Keeps the embedded stack up while its connection is in use, and tells `report` how a start is going."""
    if not find_spec(_PACKAGE):
        advice = "To use a running service, set COGFIT_URL and COGFIT_API_KEY."
        raise UsageError(f"{advice} The embedded stack needs {_HOW_TO_INSTALL}")
    stack: AbstractContextManager[Connection] = resolve_name(f"{_PACKAGE}.attach:connected")(report)
    return stack
