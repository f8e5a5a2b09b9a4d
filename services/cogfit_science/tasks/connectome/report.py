"""What the report of a `connectome` job says."""

import pyarrow.compute as pc

from cogfit_science.brain import atlas
from cogfit_science.reporting import left_out
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, paragraphs
from cogfit_science.reporting.references import LEDOIT_WOLF, POWER, TANGENT, cite
from cogfit_science.tasks.connectome.spec import ConnectomeSpec

_KINDS = {
    "partial": "partial correlations",
    "pearson": "Pearson correlations",
    "tangent": "Pearson correlations",
    "matrix": "given connection strengths",
}
_OF_SCANS = {
    "included": "Whether the participant has a connectome",
    "n_runs": "How many scans were joined",
    "n_volumes": "How many time points they had",
    "shrinkage": "How far the correlations were drawn towards 0, from 0 to 1",
    "duplicates": "Regions whose signal repeats another's",
    "asymmetry": "How far the matrix was from symmetric",
    "unusable_regions": "Regions that were flat, incomplete or absent",
}
_OF_REGIONS = {"n_unusable": "For how many participants the region was flat, incomplete or absent"}


def report_text(spec: ConnectomeSpec, table: Lookup) -> ReportText:
    assert spec.kind
    quality, regions = table("quality"), table("regions")
    included, kept = quality.filter(quality["included"]), len(regions.filter(pc.field("status") == "kept"))
    result = f"{len(included):,} of {counted(len(quality), 'participant')} have a connectome of "
    result += f"{kept * (kept - 1) // 2:,} edges between {kept:,} regions."
    methods = f"Edges were the {_KINDS[spec.kind]} between {kept:,} regions"
    methods += f" of a functional atlas {cite(POWER)}." if spec.atlas == atlas.POWER else "."
    if "shrinkage" in included.column_names and (amount := pc.mean(included["shrinkage"]).as_py()):
        how = f", each participant's by an estimated amount {cite(LEDOIT_WOLF)}" * isinstance(spec.shrinkage, str)
        methods += f" Correlations were first shrunk towards zero{how}, by {amount:.3f} on average."
    if spec.drop_networks:
        methods += f" Edges of the networks {joined(spec.drop_networks)} were left out afterwards."
    if spec.kind == "tangent":
        methods += f" Each matrix was then embedded in the tangent space at the participants' mean {cite(TANGENT)}."
    methods += " Edges were transformed to Fisher's z." * spec.fisher_z
    result += f" The other {len(regions) - kept:,} regions were left out." * (kept < len(regions))
    absent = left_out.absent(table("excluded"), included["participant"].to_pylist())
    tables = {
        "Each participant's scans, with any who were left out first": described(quality.sort_by("included"), _OF_SCANS),
        "The regions": described(regions, _OF_REGIONS),
    }
    return ReportText(paragraphs(result, left_out.people_in_words(absent)), tables, methods)
