"""Each module holds a group of commands, which read arguments, call a service and print the result."""
