"""A mirror is an editable copy of an agent's session on a canvas, and grows as the session does."""

# How the keys start under which a canvas remembers its mirrors and its hand-offs.
LEDGER, DEPARTURE = "mirror ", "departure "
