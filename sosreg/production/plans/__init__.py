"""The inputs of greatest profit or least cost on a box, found globally."""
