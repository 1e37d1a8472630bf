"""Cancellation, fair queueing and parallel loops for calls that share one process."""
