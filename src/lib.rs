//! clouni deploys TOSCA templates: a compiler from a template to steps, then a job runner.

pub mod address;
pub mod assets;
pub mod diagnostic;
pub mod topology;
pub mod tosca;
pub mod value;
pub mod yaml;
