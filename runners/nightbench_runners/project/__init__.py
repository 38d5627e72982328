"""The project that is measured: its configuration, and how its commands are started."""
