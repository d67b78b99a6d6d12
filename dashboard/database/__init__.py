"""Reaching Postgres, directly or through a pooler: Django's backend, and Celery's transport."""
