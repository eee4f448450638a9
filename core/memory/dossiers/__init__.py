"""A dossier is a topic's document, in which each sentence names its sources."""
