"""Postgres: the tables, their migrations, and every change of a job's state."""
