"""What comes back from apps: runs, votes and scores, and labeling and learning from them."""
