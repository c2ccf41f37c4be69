"""Language models of every kind, and the text that they are made from."""
