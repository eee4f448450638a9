"""This package imports the chats that ChatGPT and Claude.ai export."""
