//! An instance: its zone, its boot disk, and what its metadata tells the guest.

use serde_json::json;

use super::{TERMS, address, names};
use crate::address::ResourceAddr;
use crate::provider::cloud::{Failure, Placement, Server};
use crate::provider::expr::{exprs, literals};
use crate::provider::fields::{Written, list};
use crate::resource::Exprs;
use crate::value::{Expr, Value};

/// For an image that is of no known distribution. The guest agent makes whichever login it is told.
const ANY_LOGIN: &str = "clouni";
/// Their boot disk would be a slow one. Newer series have a fitting default, and take no other.
const OLDER_SERIES: [&str; 7] = ["e2", "n1", "n2", "n2d", "t2a", "t2d", "c2"];

/// Where the node or else the cluster has something already, the default zone, or the region's first.
pub fn usual_zone(at: &Placement) -> Result<String, Failure> {
    let records = at.records().chain(&at.context.state.records.resources);
    // A module's resource may have a `zone` too, of DNS or of a firewall.
    let kinds = ["Instance", "Volume"].map(|kind| TERMS.kind(kind));
    let zonal = records.filter(|(_, record)| kinds.contains(&record.kind));
    let mut zones = zonal.filter(|(_, record)| record.was_ready || record.exists());
    let kept = zones.find_map(|(_, record)| record.properties.get("zone")?.text());
    let offered = at.context.listed("zones");
    let usual = offered.iter().find(|zone| zone.at("is_default") == true).or(offered.first());
    kept.or(usual.map(|zone| zone.id().into()))
        .ok_or_else(|| at.error(&at.node.span, "the region lists no zone", "needs one"))
}

fn zone(at: &Placement, server: &Server) -> Result<String, Failure> {
    let present = at.recorded(&server.address, "zone").and_then(Value::text);
    let zone = match (&server.wish.zone, &present) {
        (Some(Written { value, span }), _) => {
            at.named(&Vec::from_iter(at.context.listed("zones")), "zone", ("name", value), span)?;
            value.clone()
        }
        (None, Some(present)) => present.clone(),
        (None, None) => usual_zone(at)?,
    };
    let machine_type = &server.notes[TERMS.flavor_property];
    let mut flavors = ["flavors", "named flavors"].into_iter().flat_map(|it| at.context.listed(it));
    let flavor = flavors.find(|flavor| flavor.value("name") == *machine_type);
    let is_unchanged = present.as_ref() == Some(&zone)
        && at.recorded(&server.address, TERMS.flavor_property) == Some(machine_type);
    match flavor.and_then(|flavor| flavor.at("zones").as_array()) {
        Some(zones) if !is_unchanged && !zones.contains(&json!(zone)) => {
            let problem = format!("the zone `{zone}` has no machine type {machine_type}");
            let others = list(zones.iter().filter_map(|zone| zone.as_str()));
            let missing = at.error(&at.node.span, &problem, "would be there");
            Err(Box::new(missing.help(format!("set `availability_zone` to one of {others}"))))
        }
        _ => Ok(zone),
    }
}

/// The login that is given the key. It stays, as another would replace the instance.
fn login(at: &Placement, server: &mut Server) -> String {
    let own = at.instances.iter().find(|one| Some(&one.key) == server.address.key.as_ref());
    let named = own.and_then(|one| one.machine.as_ref()?.user.clone());
    let kept = at.record(&server.address).filter(|record| record.exists());
    let login = (kept.and_then(|record| record.notes.get("login")?.text()))
        .or(named)
        .or(at.settings().ssh_user.clone())
        .or(server.notes.get("login").and_then(Value::text))
        .unwrap_or(ANY_LOGIN.into());
    server.notes.insert("login".into(), login.as_str().into());
    login
}

fn metadata(at: &Placement, server: &mut Server) -> Expr {
    let line = Expr::List(vec![login(at, server).into(), server.public_key.clone().into()]);
    let mut metadata = exprs([
        ("ssh-keys", Expr::Join { list: Box::new(line), delimiter: Box::new(":".into()) }),
        // A project's OS Login would make the guest ignore the key.
        ("enable-oslogin", "FALSE".into()),
    ]);
    if let Some(data) = &server.wish.user_data {
        let is_for_cloud_init = data.text().is_some_and(|text| text.starts_with("#cloud-config"));
        let key = if is_for_cloud_init { "user-data" } else { "startup-script" };
        metadata.insert(key.into(), data.clone().into());
    }
    Expr::Map(metadata)
}

fn boot_disk(at: &Placement, server: &mut Server, name: &str) -> Exprs {
    let least = server.least_disk(at).unwrap_or(0);
    let machine_type = server.notes[TERMS.flavor_property].text().unwrap_or_default();
    let is_older = machine_type.split('-').next().is_some_and(|it| OLDER_SERIES.contains(&it));
    literals(json!({
        "image_id": server.image.id.to_json(),
        // Any disk that has this name would be booted from, and deleted with the instance.
        "disk_name": names::distinct(&format!("{name}-boot"), &at.context.state.cluster.id),
        "disk_size_gb": server.wish.size.gibibytes().map(|size| size.max(least)),
        "disk_type": is_older.then_some("pd-balanced"),
    }))
}

fn addresses(at: &Placement, server: &mut Server) -> Exprs {
    let own = ResourceAddr { role: TERMS.public_address_role.into(), ..server.address.clone() };
    if at.added(&own).is_none() {
        let held = server.wish.public_address.as_ref().and_then(|asked| asked.value);
        server.public_address = held.map(|held| held.to_string().into());
    }
    let public = server.public_address.as_ref();
    let public = public.map(|planned| address::for_instance(at, planned, "public_address"));
    let access = public.clone().map(|public| {
        let mut access = literals(json!({"name": "external-nat", "type": "ONE_TO_ONE_NAT"}));
        access.insert("nat_ip".into(), Expr::Map(exprs([("address", public)])));
        Expr::Map(access)
    });
    let net = server.ports[0].1;
    server.notes.insert("subnetwork".into(), net.object.value("name"));
    exprs([
        ("subnetwork", net.id.clone()),
        ("network_ip", address::for_instance(at, &server.private_address, "network_ip")),
        ("public_address", public.unwrap_or(Value::Null.into())),
        ("access_configs", Expr::List(Vec::from_iter(access))),
    ])
}

pub fn properties(at: &Placement, server: &mut Server) -> Result<Exprs, Failure> {
    if server.ports.len() > 1 {
        let problem = "on GCP it can be on one network only";
        return Err(at.error(&at.node.span, problem, "has several networks or ports"));
    }
    let number = server.address.key.as_ref().filter(|_| server.wish.is_scalable);
    let number = number.map_or_default(|key| format!("_{key}"));
    let name = names::kept(at, &server.address, &format!("{}{number}", at.name(None)));
    let mut properties = literals(json!({
        "name": name,
        "zone": zone(at, server)?,
        "tags": [names::tag(at, at.origin())],
    }));
    properties.extend(boot_disk(at, server, &name));
    properties.extend(addresses(at, server));
    properties.extend(exprs([
        ("labels", Value::Map(server.wish.labels.clone()).into()),
        ("metadata", metadata(at, server)),
    ]));
    Ok(properties)
}
