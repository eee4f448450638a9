"""These modules find the turn that spoiled an answer, and repair what follows from it."""
