"""Values in, values out: no Django, clock or network."""
