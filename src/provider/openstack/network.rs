//! Finding the networks, ports and floating IPs that a Compute refers to.

use std::net::IpAddr;

use ipnet::IpNet;

use super::wish::NicWish;
use super::{Failure, Placement};
use crate::diagnostic::Span;
use crate::provider::fields::{Written, list};
use crate::resource::Object;

/// One of a server's network interfaces.
pub struct Nic<'a> {
    pub network: &'a Object,
    /// A port that the template only refers to. Without one, the cluster makes a port.
    pub port: Option<&'a Object>,
}

fn is_external(network: &Object) -> bool {
    network.at("is_router_external") == true
}

fn names<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Vec<&'a str> {
    let mut names: Vec<_> =
        objects.into_iter().map(|o| o.text("name")).filter(|name| !name.is_empty()).collect();
    names.sort_unstable();
    names
}

impl<'a> Placement<'a> {
    /// In the server's order. The one with `private_address` is also given by its position.
    pub(super) fn nics(&self) -> Result<(Vec<Nic<'a>>, usize), Failure> {
        let mut nics =
            self.wish.nics.iter().map(|wish| self.nic(wish)).collect::<Result<Vec<_>, _>>()?;
        let mut main = 0;
        if let Some(Written { value, span }) = &self.wish.private_address {
            let holds = |nic: &Nic| {
                nic.port.is_none() && self.subnets(nic.network).any(|net| net.contains(value))
            };
            match nics.iter().position(holds) {
                Some(position) => main = position,
                None => {
                    nics.insert(0, Nic { network: self.network_around(*value, span)?, port: None })
                }
            }
        }
        if nics.is_empty() {
            let usable = self.listed("networks").iter().filter(|network| !is_external(network));
            let network = self
                .sole(usable.collect(), "port", "network_id", &self.node.span, "network")
                .map_err(|failure| {
                    Box::new(failure.help(
                        "name one: `properties: {networks: {default: {network_name: NAME}}}`",
                    ))
                })?;
            nics.push(Nic { network, port: None });
        }
        Ok((nics, main))
    }

    fn nic(&self, Written { value, span }: &Written<NicWish>) -> Result<Nic<'a>, Failure> {
        Ok(match value {
            NicWish::Network(field, wanted) => {
                Nic { network: self.named("network", field, wanted, span)?, port: None }
            }
            NicWish::Around(address) => {
                Nic { network: self.network_around(*address, span)?, port: None }
            }
            NicWish::Port(field, wanted) => {
                let port = self.named("port", field, wanted, span)?;
                if self.count > 1 {
                    return Err(self.error(
                        span,
                        "several instances cannot share one port",
                        "named here",
                    ));
                }
                Nic {
                    network: self.named("network", "id", port.text("network_id"), span)?,
                    port: Some(port),
                }
            }
        })
    }

    fn named(
        &self,
        noun: &str,
        field: &str,
        wanted: &str,
        span: &Span,
    ) -> Result<&'a Object, Failure> {
        let all = self.listed(&format!("{noun}s"));
        let found: Vec<_> = all.iter().filter(|object| object.text(field) == wanted).collect();
        // A namesake that appears later must not unsettle a cluster.
        let in_use = found.iter().find(|object| self.uses(object.id()));
        match (in_use, &found[..]) {
            (Some(one), _) | (None, [one]) => Ok(one),
            (None, []) => {
                let missing = self.error(
                    span,
                    &format!("no {noun} has the {field} `{wanted}`"),
                    "named here",
                );
                Err(Box::new(
                    missing
                        .help(format!("there are {}", list(names(all))))
                        .suggest(wanted, names(all)),
                ))
            }
            (None, _) => {
                let several = self.error(
                    span,
                    &format!("several {noun}s have the {field} `{wanted}`"),
                    "named here",
                );
                Err(Box::new(
                    several.help(format!(
                        "give its `{noun}_id`: {}",
                        list(found.iter().map(|o| o.id()))
                    )),
                ))
            }
        }
    }

    /// The only candidate, or the one that the resource in this role was made on.
    fn sole(
        &self,
        candidates: Vec<&'a Object>,
        role: &str,
        property: &str,
        span: &Span,
        noun: &str,
    ) -> Result<&'a Object, Failure> {
        let chosen = self
            .records()
            .find(|(address, _)| address.role == role)
            .and_then(|(_, r)| r.properties.get(property));
        let chosen = candidates.iter().find(|candidate| chosen == Some(&candidate.value("id")));
        match (chosen, &candidates[..]) {
            (Some(one), _) | (None, [one]) => Ok(one),
            _ => Err(self.error(
                span,
                &format!("cannot tell which {noun} to use"),
                &format!("the project has {}", list(names(candidates))),
            )),
        }
    }

    pub(super) fn subnets(&self, network: &'a Object) -> impl Iterator<Item = IpNet> + use<'a> {
        let own = self
            .listed("subnets")
            .iter()
            .filter(|subnet| subnet.text("network_id") == network.id());
        own.filter_map(|subnet| subnet.text("cidr").parse().ok())
    }

    fn network_around(&self, address: IpAddr, span: &Span) -> Result<&'a Object, Failure> {
        let all = self.listed("networks").iter();
        let around: Vec<_> =
            all.filter(|network| self.subnets(network).any(|net| net.contains(&address))).collect();
        if around.is_empty() {
            return Err(self.error(
                span,
                &format!("no subnet holds the address {address}"),
                "asked for here",
            ));
        }
        self.sole(around, "port", "network_id", span, "network")
    }

    /// The network from which new floating IPs come, and the named address if the project holds it.
    pub(super) fn floating(
        &self,
        wish: &Written<Option<IpAddr>>,
    ) -> Result<(&'a Object, Option<&'a Object>), Failure> {
        let is_named = |ip: &&Object| {
            wish.value.is_some() && ip.text("floating_ip_address").parse().ok() == wish.value
        };
        let held = self.listed("floating IPs").iter().find(is_named);
        let could_give = |network: &&'a Object| match (held, wish.value) {
            (Some(held), _) => held.text("floating_network_id") == network.id(),
            // Projects often cannot see the subnets of an external network.
            (None, Some(address)) => {
                self.subnets(network).next().is_none()
                    || self.subnets(network).any(|net| net.contains(&address))
            }
            (None, None) => true,
        };
        let candidates =
            self.listed("networks").iter().filter(|n| is_external(n)).filter(could_give).collect();
        Ok((
            self.sole(
                candidates,
                "floating_ip",
                "floating_network_id",
                &wish.span,
                "external network",
            )?,
            held,
        ))
    }
}
