"""One module for each protocol or platform. `base.Probe` says how to add one."""
