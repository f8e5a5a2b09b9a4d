"""Joins the science to storage: ingest, submit, run units, and read results and provenance."""
