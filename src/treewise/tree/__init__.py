"""The fitted tree: node arrays, typed conditions, prediction and the model file."""
