//! From the names of nodes on the command line to those of a deployment.

use super::{Error, Result};
use crate::address::{InstanceAddr, Selector};
use crate::resource::Deployment;
use crate::view::counted;

/// Each selector as it is or, for a substituted node, one for each node inside it.
pub fn expand(deployment: &Deployment, selectors: &[Selector]) -> Result<Vec<Selector>> {
    let mut expanded = Vec::new();
    for selector in selectors {
        let is_outer = selector.key.is_none() && !deployment.nodes.contains_key(&selector.node);
        let inner =
            deployment.nodes.keys().filter(|node| is_outer && node.is_within(&selector.node));
        let before = expanded.len();
        expanded.extend(inner.map(|node| Selector { node: node.clone(), key: None }));
        if expanded.len() == before {
            select(deployment, selector)?;
            expanded.push(selector.clone());
        }
    }
    Ok(expanded)
}

/// The instances that a name on the command line stands for. There is at least one.
pub fn select(deployment: &Deployment, selector: &Selector) -> Result<Vec<InstanceAddr>> {
    if !deployment.nodes.contains_key(&selector.node) {
        if let Some(inner) = deployment.nodes.keys().find(|node| node.is_within(&selector.node)) {
            return Err(Error::Usage(format!(
                "`{}` is a substituted node: name one inside it, such as `{inner}`",
                selector.node
            )));
        }
        return Err(Error::unknown(
            "node",
            selector.node.as_str(),
            deployment.nodes.keys().map(|name| name.as_str()),
        ));
    }
    let all = || deployment.instances_of(&selector.node);
    let selected: Vec<_> = all().filter(|instance| selector.matches(instance)).collect();
    if selected.is_empty() {
        return Err(Error::Usage(format!(
            "there is no `{selector}`: the node has {}",
            counted(all().count(), "instance")
        )));
    }
    Ok(selected)
}
