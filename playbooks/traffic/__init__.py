"""What comes back from apps: scores, trace files, and the labeling of runs."""
