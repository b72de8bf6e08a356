"""Questions about models that leave the database as it was."""
