"""Reads. Whatever is looked up by a name from outside is looked up within the asker's team."""
