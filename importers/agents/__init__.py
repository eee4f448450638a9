"""This package indexes and mirrors coding agents' logs, which it only reads, and starts agents."""
