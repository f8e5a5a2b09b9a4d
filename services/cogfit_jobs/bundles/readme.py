"""The page that tells a bundle's reader what is in it, and how to repeat it."""

from collections.abc import Sequence

from cogfit_jobs.bundles.manifest import METADATA, Manifest
from cogfit_science.tasks.registry import TASKS

_GUIDE = f"""# Analyses by cogfit

Each job has a folder, with its resolved spec, its tables as CSV and Parquet, its figures and a paragraph on its
methods. A very large table is in Parquet alone. `{METADATA}` lists every file with its SHA-256."""
_WITHOUT_DATA = """The data were left out, and with them the reports and every table and figure that would show them.
Repeating the jobs makes those again. It takes these files, each given as `--data FILE`:"""


def readme(manifest: Manifest, failures: Sequence[str]) -> str:
    steps = [
        f"- `{name}/`, by cogfit {step.versions['cogfit']}. {TASKS[step.spec['task']].summary}"
        + f" Its tables {', '.join(step.withheld)} are left out." * bool(step.withheld)
        for name, step in manifest.steps.items()
    ]
    absent = [f"    {dataset.sha256}  {dataset.name}" for dataset in manifest.datasets.values() if dataset.path is None]
    paragraphs = [
        _GUIDE,
        "\n".join(steps),
        f"These could not be rendered, and are missing: {', '.join(failures)}." * bool(failures),
        "To repeat the jobs, and to see how far the new tables are from these:",
        "    cogfit run BUNDLE.zip --out results",
        *([_WITHOUT_DATA, "\n".join(absent)] if absent else []),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
