"""What a tree says about rows: scores, importances and one row's path."""
