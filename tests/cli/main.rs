//! End-to-end tests: the real binary, real Ansible, and the lab's SSH hosts and clouds.

#[macro_use]
mod support;

mod amazon;
mod artifacts;
mod clouds;
mod commands;
mod cron;
mod deploy;
mod drift;
mod executor;
mod faults;
mod first_steps;
mod gcp;
mod graph;
mod hosts;
mod infrastructure;
mod installing;
mod inventory;
mod kills;
mod kubernetes;
mod laws;
mod limits;
mod module_lab;
mod module_resources;
mod module_types;
mod modules;
mod openstack;
mod openstack_networks;
mod ownership;
mod promises;
mod records;
mod redeploy;
mod relationships;
mod removal;
mod report;
mod saved_files;
mod secrets;
mod signals;
mod stages;
mod state;
mod substitution;
mod templates;
mod text;
mod workflows;
mod xopera;
