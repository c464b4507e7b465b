"""What an update changes, object by object: the rendered chart against Helm's record."""
