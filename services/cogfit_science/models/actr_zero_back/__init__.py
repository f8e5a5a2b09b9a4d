"""An ACT-R model of the zero-back task."""
