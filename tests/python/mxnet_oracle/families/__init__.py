"""One list of cases for each family of operators."""
