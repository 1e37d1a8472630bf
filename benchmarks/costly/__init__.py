"""What a bad or oversized file adds to the time and memory of a build."""
