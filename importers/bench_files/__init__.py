"""This package reads and writes the Context Repair Benchmark's cases, gold answers, suites and runs."""
