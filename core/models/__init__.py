"""These modules ask models, whichever provider serves them."""
