"""The profile is the lines about the user that go with every question."""
