"""Tables as DataFrames. The light client comes without the libraries that they need."""

import io
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cogfit.connection import Json
from cogfit.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd


def from_parquet(content: bytes) -> pd.DataFrame:
    _require("pandas", "pyarrow")
    import pandas as pd

    return pd.read_parquet(io.BytesIO(content))


def from_rows(rows: Iterable[Json]) -> pd.DataFrame:
    _require("pandas")
    import pandas as pd

    return pd.DataFrame(rows)


def _require(*libraries: str) -> None:
    if missing := [name for name in libraries if not find_spec(name)]:
        raise UsageError(
            f"A DataFrame needs {' and '.join(missing)}: run `pip install {' '.join(missing)}`. "
            "A job's rows() and save() need nothing more."
        )
