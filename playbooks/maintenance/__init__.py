"""Looking after all stored data: erasure, backups, keys and the sweeper."""
