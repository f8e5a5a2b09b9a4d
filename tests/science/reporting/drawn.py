"""What a job's figures have in their axes. Nothing is laid out or saved, which is most of a figure's time."""

import numpy as np
from matplotlib.figure import Figure

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.registry import TASKS


def figure_of(job, name):
    assert name in job.figures
    lookup = Lookup(job.spec, job.tables.__getitem__, job.files.__getitem__)
    TASKS[job.spec["task"]].figures[name].draw(figure := Figure(), lookup)
    return figure


def panel(job, name, **labels):
    """Returns the one panel that has these labels, such as a `title` or a `ylabel`."""
    panels = figure_of(job, name).axes
    (axes,) = (each for each in panels if all(getattr(each, f"get_{key}")() == text for key, text in labels.items()))
    return axes


def points(axes):
    """Returns a row with the x and the y of each point in the panel's first scatter."""
    return np.asarray(axes.collections[0].get_offsets())


def segments(axes, collection=0):
    """Returns the ends of the lines that `hlines` or `vlines` drew, by line, end and axis."""
    return np.array(axes.collections[collection].get_segments())


def tick_labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def notes(figure):
    return " ".join(text.get_text() for text in figure.texts)
