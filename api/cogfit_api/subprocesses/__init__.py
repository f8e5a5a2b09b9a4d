"""The API's subprocesses, which do all its work that grows with the data: reading, planning and writing tables."""
