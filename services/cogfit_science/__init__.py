"""Tables in, tables out: the models, the ways to estimate them, and the tasks that jobs run."""
