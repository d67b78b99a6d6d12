"""Pages. A view translates HTTP, and serves the same template whole or as an htmx fragment."""
