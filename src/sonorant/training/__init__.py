"""How a model is trained: the recipe and its stages."""
