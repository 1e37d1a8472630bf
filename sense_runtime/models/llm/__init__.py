"""The optional language model. It belongs to the deployment, never to a pack."""
