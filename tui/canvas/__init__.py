"""The canvas page shows one canvas, on which the user asks questions and decides what is sent."""
