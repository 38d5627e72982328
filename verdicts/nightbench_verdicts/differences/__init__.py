"""What differs between a case and its base: its kernels and its properties."""
