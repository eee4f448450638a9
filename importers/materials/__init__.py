"""This package reads a file, a web page or stdin into an `Extract`."""
