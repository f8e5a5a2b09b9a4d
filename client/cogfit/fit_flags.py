"""From the flags of `cogfit fit` to a spec, and from the server's pointers back to the flags."""

from typing import Any

from cogfit.errors import UsageError

_HINTS = {
    "/columns/participant": "--column participant=NAME, or --column participant= for a file of one person",
    "/columns/": "--column ROLE=NAME, and --yes ROLE=VALUES for a column's own codes",
    "/read/": "--read OPTION=VALUE",
    "/units/rt": "--unit s, or --unit ms",
    "/select/where": "--where COLUMN=VALUES",
    "/model/parameters": "--fix NAME=VALUE, --free NAME and --formula NAME=FORMULA",
}


def pairs(flag: str, form: str, given: list[str] | None) -> dict[str, str]:
    found = {}
    for pair in given or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"{flag} takes {form}; got {pair!r}.")
        if name in found:
            raise UsageError(f"{flag} is given twice for {name!r}.")
        found[name] = value
    return found


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _values(text: str) -> list[str | bool | None]:
    """True and false match any spelling of yes and no, and nothing matches a missing value."""
    words: dict[str, bool | None] = {"true": True, "false": False, "": None}
    return [words.get(value.strip().lower(), value) for value in text.split(",")]


def columns(named: list[str] | None, yes: list[str] | None) -> dict[str, Any]:
    found: dict[str, Any] = {role: name or None for role, name in pairs("--column", "ROLE=NAME", named).items()}
    for role, values in pairs("--yes", "ROLE=VALUES", yes).items():
        found[role] = {"column": found.get(role) or role, "values": _values(values)}
    return found


def where(given: list[str] | None) -> dict[str, Any]:
    return {column: _values(values) for column, values in pairs("--where", "COLUMN=VALUES", given).items()}


def parameters(fix: list[str] | None, free: list[str] | None, formula: list[str] | None) -> dict[str, Any]:
    found: dict[str, dict[str, Any]] = {name: {"free": True} for name in free or []}
    for name, value in pairs("--fix", "NAME=VALUE", fix).items():
        found.setdefault(name, {})["fixed"] = number_or_text(value)
    for name, text in pairs("--formula", "NAME=FORMULA", formula).items():
        found.setdefault(name, {})["formula"] = text if text.lstrip().startswith("~") else f"~ {text}"
    return found


def read(given: list[str] | None) -> dict[str, Any]:
    found: dict[str, Any] = pairs("--read", "OPTION=VALUE", given)
    if found.get("header_row", "").isdecimal():
        found["header_row"] = int(found["header_row"])
    return found | ({"delimiter": "\t"} if found.get("delimiter") in ("tab", r"\t") else {})


def given(**fields: Any) -> dict[str, Any]:
    """Without what no flag set, which would overrule a preset."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def hint(pointer: str | None) -> str:
    return next(
        (f"\nOn the command line: {flags}." for start, flags in _HINTS.items() if (pointer or "").startswith(start)), ""
    )
