"""These modules fold long stretches of a conversation into a second, shorter tree."""
