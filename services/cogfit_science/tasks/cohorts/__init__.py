"""Simulated people, whom several tasks share."""
