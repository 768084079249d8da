"""Sources, stories and topics."""
