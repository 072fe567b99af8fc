"""Jobs that chain data, training and translation."""
