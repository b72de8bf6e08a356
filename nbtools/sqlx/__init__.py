"""Dataform's language: files in, compiled actions out. Nothing here touches a database."""

SETTINGS_FILES = ("workflow_settings.yaml", "dataform.json")  # a workspace has one of these
