"""pandas frames. Only this package imports pandas and numpy."""
