"""Repair, blame, suggested wires and the check-up, as dialogs on the canvas page."""
