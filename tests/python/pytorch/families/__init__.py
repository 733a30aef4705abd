"""One module for each recorded file."""
