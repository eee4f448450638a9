"""These are the kits of tools that a user can switch on for a model."""
