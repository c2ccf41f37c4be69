"""The trained model, its file, and the graphs it compiles."""
