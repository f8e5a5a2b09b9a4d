"""From the flags of `cogfit fit` to a spec, and from the server's pointers back to the flags."""

import json
import re
from typing import Any

from cogfit.errors import UsageError

_HINTS = {
    "/columns/participant": "--column participant=NAME, or --column participant= for a file of one person",
    "/columns/": "--column ROLE=NAME, and --yes ROLE=VALUES with --no ROLE=VALUES for a column's own codes",
    "/read/": "--read OPTION=VALUE",
    "/units/rt": "--unit s, or --unit ms",
    "/units/onset": "--unit onset=UNIT",
    "/deadline": "--deadline SECONDS, or --deadline COLUMN",
    "/people": "--people FILE, and --set people.id=COLUMN",
    "/checks/by": "--check-by COLUMN",
    "/model/parameters": "--fix NAME=VALUE, --free NAME, --share NAME and --formula NAME=FORMULA",
}
_MENTIONED = {
    "select.where": "--where COLUMN=VALUES, or --where COLUMN=MIN..MAX",
    "select.keep": "--keep practice",
    "with by": "--by COLUMN",
    "give the deadline": "--deadline SECONDS",
    "read option": "--read OPTION=VALUE",
}
_RANGE = re.compile(r"(-?\d*\.?\d+)?\.\.(-?\d*\.?\d+)?")


def pairs(flag: str, form: str, given: list[str] | None) -> dict[str, str]:
    values = {}
    for pair in given or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"{flag} takes {form}; got {pair!r}.")
        if name in values:
            raise UsageError(f"{flag} is given twice for {name!r}.")
        values[name] = value
    return values


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _values(text: str) -> list[str | bool | None]:
    """Splits a list of values. True and false match any spelling of yes and no, and an empty one a missing value."""
    words: dict[str, bool | None] = {"true": True, "false": False, "": None}
    return [words.get(value.strip().lower(), value) for value in text.split(",")]


def columns(named: list[str] | None, yes: list[str] | None, no: list[str] | None) -> dict[str, Any]:
    roles: dict[str, Any] = {role: name or None for role, name in pairs("--column", "ROLE=NAME", named).items()}
    for role, values in pairs("--yes", "ROLE=VALUES", yes).items():
        roles[role] = {"column": roles.get(role) or role, "values": _values(values)}
    for role, values in pairs("--no", "ROLE=VALUES", no).items():
        if not isinstance(roles.get(role), dict):
            raise UsageError(f"--no {role}= needs --yes {role}= too.")
        roles[role]["no"] = _values(values)
    return roles


def where(given: list[str] | None) -> dict[str, Any]:
    return {column: _range(text) or _values(text) for column, text in pairs("--where", "COLUMN=VALUES", given).items()}


def _range(text: str) -> dict[str, float]:
    ends = _RANGE.fullmatch(text)
    return {name: float(end) for name, end in zip(("min", "max"), ends.groups(), strict=True) if end} if ends else {}


def units(given: list[str] | None) -> dict[str, str]:
    return pairs("--unit", "UNIT or onset=UNIT", [unit if "=" in unit else f"rt={unit}" for unit in given or []])


def with_settings(spec: dict[str, Any], settings: list[str] | None) -> dict[str, Any]:
    """Sets each field, whose path has points or else slashes. A value is JSON, or else text."""
    for path, text in pairs("--set", "FIELD=VALUE", settings).items():
        *outer, name = path.strip("/").split("/" if "/" in path else ".")
        part = spec
        for key in outer:
            if not isinstance(part := part.setdefault(key, {}), dict):
                raise UsageError(f"--set {path}: {key} has no fields.")
        try:
            part[name] = json.loads(text)
        except ValueError:
            part[name] = text
    return spec


def parameters(
    fix: list[str] | None, free: list[str] | None, share: list[str] | None, formula: list[str] | None
) -> dict[str, Any]:
    settings: dict[str, dict[str, Any]] = {name: {"free": True} for name in free or []}
    for name in share or []:
        settings.setdefault(name, {})["shared"] = True
    for name, value in pairs("--fix", "NAME=VALUE", fix).items():
        settings.setdefault(name, {})["fixed"] = number_or_text(value)
    for name, text in pairs("--formula", "NAME=FORMULA", formula).items():
        settings.setdefault(name, {})["formula"] = text if text.lstrip().startswith("~") else f"~ {text}"
    return settings


def read(given: list[str] | None) -> dict[str, Any]:
    options: dict[str, Any] = pairs("--read", "OPTION=VALUE", given)
    if options.get("header_row", "").isdecimal():
        options["header_row"] = int(options["header_row"])
    if "names" in options:
        options["names"] = options["names"].split(",")
    return options | ({"delimiter": "\t"} if options.get("delimiter") in ("tab", r"\t") else {})


def given(**fields: Any) -> dict[str, Any]:
    """Drops the fields that no flag set, since they would overrule a preset."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def hint(pointer: str | None, message: str) -> str:
    """Names the flags for the field at fault, and for any other that the message suggests."""
    flags = [flag for start, flag in _HINTS.items() if (pointer or "").startswith(start)][:1]
    flags += [
        flag
        for words, flag in _MENTIONED.items()
        if words in message or f"/{words.replace('.', '/')}" in (pointer or "")
    ]
    if not flags and pointer and not pointer.startswith(("/file", "/data")):
        flags = [f"--set {pointer[1:].replace('/', '.')}=VALUE"]
    return f"\nOn the command line: {'; '.join(dict.fromkeys(flags))}." if flags else ""
