"""What the native validator needs from Python: its settings, and words for its findings."""
