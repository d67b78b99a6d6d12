"""What many pages share: tabs, confirmations, and keeping what was typed after a refusal."""
