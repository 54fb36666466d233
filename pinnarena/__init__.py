"""A reproducible benchmark suite for physics-informed neural networks."""
