//! What a run set out to do. It lies with the run's logs, as the deployment itself moves on.

use std::{fs, io};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{ClusterDir, write_private};
use crate::address::NodeName;
use crate::resource::Deployment;

const FILE: &str = "outline.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// As it was shown, so with its secrets masked.
    pub plan: String,
    pub nodes: IndexMap<NodeName, OutlinedNode>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OutlinedNode {
    pub type_name: String,
    pub instances: usize,
    pub requires: Vec<NodeName>,
}

impl Outline {
    /// Of two nodes with one name, that of the later deployment counts.
    pub fn new(plan: String, deployments: &[&Deployment]) -> Self {
        let nodes = deployments.iter().flat_map(|deployment| {
            deployment.nodes.iter().map(|(name, node)| {
                let (type_name, requires) = (node.type_name.clone(), node.requires.clone());
                let instances = deployment.keys(name).count();
                (name.clone(), OutlinedNode { type_name, instances, requires })
            })
        });
        Self { plan, nodes: nodes.collect() }
    }

    pub fn write(&self, dir: &ClusterDir, run: u32) -> io::Result<()> {
        write_private(&dir.run(run).join(FILE), serde_json::to_vec(self)?)
    }

    /// `None` for a run that has not ended, had no steps, or whose logs are gone.
    pub fn read(dir: &ClusterDir, run: u32) -> Option<Self> {
        serde_json::from_slice(&fs::read(dir.run(run).join(FILE)).ok()?).ok()
    }
}
