"""From rows to a certified fit."""
