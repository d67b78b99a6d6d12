"""The Connect tab's snippets, in the frameworks that they are written for."""
