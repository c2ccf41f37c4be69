"""Words to phones."""
