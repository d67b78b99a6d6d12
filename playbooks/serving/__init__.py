"""What an app is served, and the embeddings that rank it."""
