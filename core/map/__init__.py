"""This package holds the words on the map: captions by rule, and takeaways by a model."""
