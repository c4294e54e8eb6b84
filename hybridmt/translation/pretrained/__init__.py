"""The text-level systems that run on a pretrained network."""
