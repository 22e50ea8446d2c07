"""From TOML and flags to settings."""
