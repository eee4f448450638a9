"""These modules keep memory as documents that the user can read, and recall from them."""
