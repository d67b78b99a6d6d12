"""Experiments: how often they err, how soon they tell, and what they cost."""
