//! The front end through its library API: YAML, validation, and the topology that is built.

mod corpus;
mod csar;
mod functions;
mod fuzz;
mod grammar;
mod imports;
mod inputs;
mod limits;
mod operations;
mod placement;
mod project;
mod requirements;
mod substitution;
mod values;
mod workflows;
mod yaml;
