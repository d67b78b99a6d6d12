"""What stands between a socket and Django: it takes requests in whole, and shares out threads."""
