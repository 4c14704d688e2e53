"""What a picture of a tree shows, and where. `dot` writes it down."""
