"""These modules plan, price, approve, run and stop work that spends tokens or takes long."""
