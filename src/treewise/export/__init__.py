"""A tree as text, rules and code. Each form predicts exactly as the model does, or refuses and says why."""

DIALECTS = ("sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery", "snowflake", "spark")
