"""Reading files, the schema, and encoding frames into arrays."""
