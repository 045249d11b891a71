//! What clouni keeps of Python Clouni: its options, its generated files and its records.

mod database;
pub mod generate;
mod manifests;
pub mod options;
pub mod records;
mod sketch;
