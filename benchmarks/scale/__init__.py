"""Speed and memory from a thousand passages to a million, beside the fastest peers."""
