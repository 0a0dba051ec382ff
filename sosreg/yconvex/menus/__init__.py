"""The search for a profitable menu."""
