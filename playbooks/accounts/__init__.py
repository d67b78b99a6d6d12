"""Teams, members, tokens and sign-on."""
