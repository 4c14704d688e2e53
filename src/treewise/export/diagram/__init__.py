"""What a picture of a tree shows, and where. `export.dot` writes it down."""
