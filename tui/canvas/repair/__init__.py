"""These dialogs offer repair, blame, suggested wires and the check-up on the canvas page."""
