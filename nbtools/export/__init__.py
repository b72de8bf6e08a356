"""A notebook, written out as a project that dbt builds."""
