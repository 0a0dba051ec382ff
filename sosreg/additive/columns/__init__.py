"""From a table as it comes to the functions of single columns that terms multiply."""
