"""The conversations that ChatGPT and Claude.ai export."""
