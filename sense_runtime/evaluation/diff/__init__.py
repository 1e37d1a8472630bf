"""What changed between two builds. Start at `builds.diff_builds`; `model` has its result, and `text` words it."""
