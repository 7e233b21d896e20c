"""Every way in which a feature's record may change. Each module owns a group of its fields."""
