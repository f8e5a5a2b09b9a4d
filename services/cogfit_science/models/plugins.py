"""The models that an operator has installed as packages. Nothing that a user sends can add one."""

from collections.abc import Collection
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple, get_args

from cogfit_science.design.settings import ModelSpec
from cogfit_science.numerics.fingerprints import source_digest

GROUP = "cogfit.models"


class Plugin(NamedTuple):
    name: str
    spec: type[ModelSpec]
    package: str
    """The name and version of the distribution that it came in."""
    sha256: str
    """The hash of all the Python files in its import package."""


class PluginError(Exception):
    """An installed model cannot be used, so the service does not start."""


def name_of(spec: type[ModelSpec]) -> str:
    return str(next(iter(get_args(spec.model_fields["name"].annotation)), ""))


def installed(built_in: Collection[str]) -> list[Plugin]:
    plugins = dict[str, Plugin]()
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        plugin = _load(point)
        if plugin.name in built_in or plugin.name in plugins:
            raise PluginError(f"{plugin.package} has a model {plugin.name!r}, and that name is taken.")
        plugins[plugin.name] = plugin
    return list(plugins.values())


def _load(point: EntryPoint) -> Plugin:
    package = f"{point.dist.name} {point.dist.version}" if point.dist else point.module
    try:
        spec = point.load()
    except Exception as error:
        raise PluginError(f"The model {point.name!r} of {package} does not load: {error!r}.") from error
    if not (isinstance(spec, type) and issubclass(spec, ModelSpec) and name_of(spec) == point.name):
        raise PluginError(f"In {package}, {point.value} must be the spec class of a model named {point.name!r}.")
    return Plugin(point.name, spec, package, source_digest(point.module))
