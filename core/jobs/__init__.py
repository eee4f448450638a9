"""A job is work that spends tokens or takes long. It is planned, approved, run and stopped."""
