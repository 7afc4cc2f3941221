"""The only owner of goals' state. It loads a goal, applies the engine's transitions, and stores and publishes."""
