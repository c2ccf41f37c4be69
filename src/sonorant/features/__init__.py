"""Front ends: samples to frames."""
