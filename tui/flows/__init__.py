"""A flow is a series of dialogs, or some work behind a page, that any screen can use."""
