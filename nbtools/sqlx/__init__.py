"""Dataform's language: files in, compiled actions out. Nothing here touches a database."""
