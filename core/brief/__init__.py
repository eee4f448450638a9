"""A brief is a page of what was observed of a session, a path or a project. It needs no model."""
