"""Which build of a pack is live (`pointers`), which builds are in use (`leases`), and how they move (`remote`)."""
