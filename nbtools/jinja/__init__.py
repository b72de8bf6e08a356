"""dbt's template language, with a parse-time and a run-time context."""
