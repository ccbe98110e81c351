//! Declarative, pure readers of what a source publishes.
