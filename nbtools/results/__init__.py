"""What runs and analyses return: plain values that know nothing of how they are shown."""
