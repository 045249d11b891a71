//! End-to-end tests: the real binary, real Ansible, and the lab's SSH hosts and clouds.

#[macro_use]
mod support;

mod artifacts;
mod clouds;
mod commands;
mod deploy;
mod drift;
mod faults;
mod kubernetes;
mod laws;
mod modules;
mod openstack;
mod ownership;
mod pictures;
mod records;
mod redeploy;
mod relationships;
mod removal;
mod secrets;
mod signals;
mod state;
mod substitution;
mod templates;
mod workflows;
mod xopera;
