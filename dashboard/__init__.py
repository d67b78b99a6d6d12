"""The Django project: settings, pages, the REST API and the launcher."""
