"""Webhooks: their settings, their outbox and their sending."""
