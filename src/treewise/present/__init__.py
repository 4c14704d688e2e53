"""Everything that a person sees: documents, pictures, charts and the report."""
