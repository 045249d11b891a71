//! Playbooks and inventories built from data, and the process that runs them.

mod document;
mod extra;
mod folder;
mod inventory;
mod needs;
mod playbook;
mod report;
mod runner;
mod search;
mod standalone;

pub use document::template_text;
pub use extra::Extra;
pub use folder::{Folder, Sources};
pub use inventory::{Host, Inventory, Reach};
pub use needs::check_needs;
pub use playbook::{Playbook, Target};
pub use report::{HostReport, Report};
pub use runner::{Job, Launch, Mode, Runner, RunnerError};
pub use search::search_paths;
pub use standalone::Standalone;
