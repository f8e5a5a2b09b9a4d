"""From the flags of `cogfit fit` to a spec, and from the server's pointers back to the flags."""

from typing import Any

from cogfit.errors import UsageError

_HINTS = {
    "/columns/participant": "--column participant=NAME, or --column participant= for a file of one person",
    "/columns/": "--column ROLE=NAME, and --yes ROLE=VALUES for a column's own codes",
    "/read/": "--read OPTION=VALUE",
    "/units/rt": "--unit s, or --unit ms",
    "/select/where": "--where COLUMN=VALUES",
    "/checks/by": "--check-by COLUMN",
    "/model/parameters": "--fix NAME=VALUE, --free NAME, --share NAME and --formula NAME=FORMULA",
}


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


def columns(named: list[str] | None, yes: list[str] | None) -> dict[str, Any]:
    roles: dict[str, Any] = {role: name or None for role, name in pairs("--column", "ROLE=NAME", named).items()}
    for role, values in pairs("--yes", "ROLE=VALUES", yes).items():
        roles[role] = {"column": roles.get(role) or role, "values": _values(values)}
    return roles


def where(given: list[str] | None) -> dict[str, Any]:
    return {column: _values(values) for column, values in pairs("--where", "COLUMN=VALUES", given).items()}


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
    return options | ({"delimiter": "\t"} if options.get("delimiter") in ("tab", r"\t") else {})


def given(**fields: Any) -> dict[str, Any]:
    """Drops the fields that no flag set, since they would overrule a preset."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def hint(pointer: str | None) -> str:
    return next(
        (f"\nOn the command line: {flags}." for start, flags in _HINTS.items() if (pointer or "").startswith(start)), ""
    )
