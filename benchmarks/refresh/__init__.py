"""What building and refreshing cost as the data grows."""
