//! The stages that commands share, from reading a template to carrying out a plan.
//!
//! For a deploy, [`prepare`] runs [`compile`] and [`survey`]. Then [`probe`] completes the plan,
//! and [`approve`] and [`execute`] follow.

pub mod approve;
pub mod compile;
pub mod controller;
pub mod drift;
mod examine;
pub mod execute;
pub mod prepare;
pub mod probe;
mod public_key;
pub mod survey;
pub mod template;
mod vault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    Delete,
}
