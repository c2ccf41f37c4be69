"""Where work runs and where its data stays: this machine's cores and disk, or a cluster."""
