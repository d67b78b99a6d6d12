"""Who is asking: signing in, single sign-on, and the role that each page needs."""
