"""Connections and programs, and the models that they make."""
