"""These modules name keys, bind them to commands, and serve them in order."""
