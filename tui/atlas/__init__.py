"""The Atlas page lists every agent's sessions, and opens any of them as a mirror on a canvas."""
