"""The Memory page shows what memory holds, and lets the user review and edit it."""
