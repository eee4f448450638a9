"""The condense review lets the user check each run's distillate before a condensed copy is built."""
