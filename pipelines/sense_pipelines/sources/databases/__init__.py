"""What the readers of databases with schemas share."""
