"""DML scripts and stored procedures, rewritten as dbt models and checked against the original."""
