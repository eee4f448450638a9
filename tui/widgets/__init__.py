"""These widgets are shared by the pages and the dialogs."""
