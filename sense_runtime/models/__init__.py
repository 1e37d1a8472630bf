"""The models that Sense calls: embedders, and the optional language model."""
