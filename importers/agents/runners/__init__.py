"""Each module here that defines `AGENT` reads one agent's logs, and needs no registration."""
