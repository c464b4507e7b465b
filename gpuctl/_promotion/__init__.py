"""Moving the versions of one stack to others, wave by wave."""
