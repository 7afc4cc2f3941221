"""The real coordinator and store, under a set clock and seeded faults. Workers, people and the network are imitated."""
