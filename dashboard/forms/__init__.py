"""Forms check the shape of what was typed. Services hold the rules."""
