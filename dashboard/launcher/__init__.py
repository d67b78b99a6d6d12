"""`scripts/start`: the database, the web server and the workers, as children of one process."""
