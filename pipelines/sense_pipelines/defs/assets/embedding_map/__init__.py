"""The scatter plot of passage clusters that the `index` asset shows."""
