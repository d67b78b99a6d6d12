"""Verified evolve: a teacher drafts ops, and the examples decide which of them are true."""

from playbooks.engine.verified_evolve.job import VerifiedEvolve

__all__ = ["VerifiedEvolve"]
