"""What apps are served: labels, and experiments on a share of their traffic."""
