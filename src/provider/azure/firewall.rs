//! A Compute's rules as a network security group, and the application security group by which
//! others' rules admit it.

use serde_json::json;

use crate::address::ResourceAddr;
use crate::provider::cloud::{Failure, Guard, Placement, Remote, Rule};
use crate::provider::expr::{exprs, id_of, literals};
use crate::resource::Exprs;
use crate::value::Expr;

const SECURITY: &str = "nsg";
const APPLICATION: &str = "asg";
const FIRST_PRIORITY: usize = 100;
const LAST_PRIORITY: usize = 4096;

pub fn is_application_group(id: &Expr) -> bool {
    matches!(id, Expr::Resource(address, _) if address.role == APPLICATION)
}

pub fn groups(at: &mut Placement, guard: &Guard) -> Result<Vec<Expr>, Failure> {
    // Azure lets everything out, and elsewhere an outbound rule only adds to that.
    let inbound = guard.rules.iter().filter(|rule| rule.is_inbound).zip(FIRST_PRIORITY..);
    let rules = inbound.map(|(rule, priority)| permission(at, rule, priority));
    let mut rules = rules.collect::<Result<Vec<_>, _>>()?;
    // Azure's own rules admit the whole network to every port.
    if !guard.keeps_default {
        rules.push(literals(json!({
            "name": "deny_the_rest",
            "priority": LAST_PRIORITY,
            "access": "Deny",
            "direction": "Inbound",
        })));
    }
    let mut add = |role, kind, mut properties: Exprs| {
        properties.insert("name".into(), at.fixed_name(role).into());
        id_of(&at.add(at.address(None, role), kind, properties).address)
    };
    let rules = exprs([("rules", Expr::List(rules.into_iter().map(Expr::Map).collect()))]);
    let mut groups = vec![add(SECURITY, "SecurityGroup", rules)];
    groups.extend(guard.is_source.then(|| add(APPLICATION, "ApplicationSecurityGroup", exprs([]))));
    Ok(groups)
}

/// In the form in which it is read back.
fn permission(at: &Placement, rule: &Rule, priority: usize) -> Result<Exprs, Failure> {
    let protocol = match rule.protocol {
        "tcp" => "Tcp",
        "udp" => "Udp",
        "icmp" => "Icmp",
        other => {
            let problem = format!("Azure has no rules for `{other}`");
            return Err(at.error(&at.node.span, &problem, "has such an endpoint"));
        }
    };
    let source = match &rule.remote {
        Remote::Network(remote) => ("source_address_prefix", remote.to_string().into()),
        Remote::Compute(peer) => {
            let theirs = ResourceAddr { node: peer.clone(), key: None, role: APPLICATION.into() };
            ("source_application_security_groups", Expr::List(vec![id_of(&theirs)]))
        }
        Remote::Subnets => unreachable!("a guard has put each subnet in its place"),
    };
    let mut permission = literals(json!({
        "name": format!("allow_{priority}"),
        "priority": priority,
        "access": "Allow",
        "direction": "Inbound",
        "protocol": protocol,
        "destination_port_range": rule.port_range(),
    }));
    permission.extend(exprs([source]));
    Ok(permission)
}
