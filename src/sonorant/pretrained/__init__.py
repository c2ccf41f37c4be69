"""The pretrained recogniser."""
