"""What the tasks that fit a model share."""
