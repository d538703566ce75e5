"""People check the pre-grades on a random sample."""
