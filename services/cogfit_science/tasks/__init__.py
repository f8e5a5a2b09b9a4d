"""What jobs do. Each task has a folder with its spec, steps, report text and figures."""
