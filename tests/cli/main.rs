//! End-to-end tests: the real binary, real Ansible, and the lab's SSH hosts and clouds.

#[macro_use]
mod support;

mod artifacts;
mod clouds;
mod commands;
mod deploy;
mod drift;
mod executor;
mod faults;
mod hosts;
mod inventory;
mod kubernetes;
mod laws;
mod openstack;
mod ownership;
mod redeploy;
mod relationships;
mod removal;
mod secrets;
mod signals;
mod state;
mod workflows;
