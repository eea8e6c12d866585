"""What `make gpu-check` runs. The judge_ modules only read results, so they are tested without a GPU."""
