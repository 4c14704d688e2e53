"""Ways to cut a grown tree back, one module each."""
