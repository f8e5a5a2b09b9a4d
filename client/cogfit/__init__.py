"""The client of a cogfit service, its command line, and the launcher of the embedded stack."""
