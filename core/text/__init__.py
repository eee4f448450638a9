"""These modules measure, stem and mask text."""
