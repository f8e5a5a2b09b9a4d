"""From the bytes of an upload to a dataset."""

from cogfit_science.readers import hcp
from cogfit_science.readers.archive import is_archive
from cogfit_science.readers.delimited import read_delimited
from cogfit_science.readers.table import Dataset, ReadOptions


def read_upload(content: bytes, options: ReadOptions) -> Dataset:
    return hcp.read_archive(content, options) if is_archive(content) else read_delimited(content, options)
