"""Verified evolve against one paste, with a real language model as student and teacher."""
