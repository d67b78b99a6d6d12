"""Proposing ops, by hand or for a job, and deciding them."""
