"""These modules speak to the terminal and to the programs around it."""
