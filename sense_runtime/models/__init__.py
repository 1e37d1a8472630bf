"""The models that Sense calls: embedders in `embedding`, and the optional language model in `llm`."""
