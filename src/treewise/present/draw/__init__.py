"""Pictures of trees, and charts of their scores."""
