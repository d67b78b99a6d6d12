"""Verified evolve on scripted worlds with hidden rules. No language model is called."""
