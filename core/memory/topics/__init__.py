"""A topic gathers the turns and the facts on one subject."""
