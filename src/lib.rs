//! clouni deploys TOSCA templates: a compiler from a template to steps, then a job runner.
//!
//! A module imports only from the groups above its own.

pub mod address;
pub mod assets;
pub mod diagnostic;
pub mod schedule;

pub mod value;
pub mod yaml;

pub mod artifact;
pub mod description;
pub mod event;
pub mod runtime;

pub mod resource;
pub mod ssh;
pub mod tosca;

pub mod state;
pub mod topology;

pub mod plan;
pub mod provider;

pub mod ansible;

pub mod apply;
pub mod view;

pub mod cli;
