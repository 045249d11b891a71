//! Typed nodes, ready for a provider.

mod model;

pub use model::*;
