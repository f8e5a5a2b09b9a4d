"""The Celery worker: the wake-up task, the heartbeat and the sweeper."""
