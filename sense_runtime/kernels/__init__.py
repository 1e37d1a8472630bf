"""Compiled loops over mapped arrays. They release the GIL and start no threads, so concurrent calls are safe."""
