"""Speed and calibration, measured. docs/benchmarks.md has the current figures."""
