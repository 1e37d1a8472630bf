"""The executors that run a job's steps: in one process, or on a cluster of Celery workers."""
