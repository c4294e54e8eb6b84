"""Public encoder-decoder models: their import, their network, and their fine-tuning."""
