//! Playbooks and inventories built from data, and the process that runs them.

mod document;
mod extra;
mod folder;
mod helper;
mod inventory;
mod library;
mod needs;
mod playbook;
mod remote;
mod report;
mod roster;
mod runner;
mod search;
mod standalone;

pub use document::template_text;
pub use extra::Extra;
pub use folder::{Folder, Sources};
pub use inventory::{Host, Inventory, Reach, SavedInventory};
pub use library::{Library, LibraryError};
pub use needs::check_needs;
pub use playbook::{Playbook, Target};
pub use report::{HostReport, Report};
pub use roster::{may_set_connections, read_roster};
pub use runner::{Job, Launch, Mode, Runner, RunnerError};
pub use search::search_paths;
pub use standalone::Standalone;
