"""The exact grower: criteria, split kernels, column shards and the level loop."""
