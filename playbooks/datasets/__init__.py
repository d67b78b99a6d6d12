"""Uploading and editing labeled examples."""
