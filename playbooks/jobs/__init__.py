"""Starting jobs, and the worker's side of them."""
