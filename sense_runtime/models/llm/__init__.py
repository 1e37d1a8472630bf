"""The optional language model, configured by the deployment and never by a pack. Start with `client.Llm`."""
