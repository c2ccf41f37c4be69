"""What `Audio` is made of: files and arrays to samples, channels to mono, rate to rate."""
