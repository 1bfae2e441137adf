"""What several assets share."""
