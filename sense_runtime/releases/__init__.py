"""Which build of a pack is live, which builds are in use, and how builds move between machines."""
