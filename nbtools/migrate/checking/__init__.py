"""The script and the models, run side by side in a scratch database."""
