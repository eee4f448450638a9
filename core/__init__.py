"""The core holds graphs, storage and models, and knows no screen and no vendor's log format."""
