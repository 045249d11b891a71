//! A Network as a VPC with one subnet, and its way to the internet.

use serde_json::json;

use super::name_tag;
use crate::provider::cloud::{Failure, Net, NetworkWish, Placement, Wish};
use crate::provider::expr::{exprs, id_of, literals};
use crate::provider::fields::Written;
use crate::value::{Expr, Value};

/// It has none of the instance types that are chosen from.
pub const OUTDATED_ZONE: &str = "use1-az3";

pub fn usual_zone(at: &Placement) -> Result<String, Failure> {
    let zones = at.context.listed("zones").iter().filter(|zone| zone.id() != OUTDATED_ZONE);
    let first = zones.map(|zone| zone.text("name").to_owned()).min();
    first.ok_or_else(|| {
        at.error(&at.node.span, "the region lists no availability zone", "needs one")
    })
}

pub fn vpc(
    at: &mut Placement,
    wish: &NetworkWish,
    users: &[&Wish],
    net: &mut Net,
) -> Result<(), Failure> {
    let [vpc, subnet, gateway, routes] =
        ["vpc_net", "vpc_subnet", "vpc_igw", "vpc_route_table"].map(|role| at.address(None, role));
    let zone = match users.iter().find_map(|user| user.zone.as_ref()) {
        Some(Written { value, span }) => {
            at.named(&Vec::from_iter(at.context.listed("zones")), "zone", ("name", value), span)?;
            value.clone()
        }
        None => at
            .chosen(&subnet.role, "az")
            .and_then(Value::text)
            .map_or_else(|| usual_zone(at), Ok)?,
    };
    let (name, cidr) = (at.name(wish.usual_name()), net.cidrs[0].to_string());
    at.add(vpc.clone(), "VpcNet", literals(json!({"name": name, "cidr_block": cidr})));
    let within = |more| {
        let mut properties = name_tag(&name);
        properties.insert("vpc_id".into(), id_of(&vpc));
        properties.extend(more);
        properties
    };
    let properties = within(literals(json!({"cidr": cidr, "az": zone})));
    at.add(subnet.clone(), "VpcSubnet", properties).is_primary = true;
    (net.zone, net.vpc) = (Some(zone), Some(id_of(&vpc)));
    if wish.needs_gateway(users) {
        let out = exprs([("dest", "0.0.0.0/0".into()), ("gateway_id", id_of(&gateway))]);
        let table = exprs([
            ("subnets", Expr::List(vec![id_of(&subnet)])),
            ("routes", Expr::List(vec![Expr::Map(out)])),
        ]);
        at.add(gateway, "VpcIgw", within(exprs([])));
        at.add(routes.clone(), "VpcRouteTable", within(table));
        net.after = vec![routes];
    }
    Ok(())
}
