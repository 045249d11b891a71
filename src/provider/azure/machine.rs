//! A virtual machine.

use serde_json::json;

use super::TERMS;
use crate::diagnostic::Diagnostics;
use crate::provider::cloud::{Failure, Net, Placement, Server};
use crate::provider::expr::{exprs, literals, text};
use crate::provider::fields::Reader;
use crate::resource::Exprs;
use crate::topology::Node;
use crate::value::{Expr, Value};

/// Azure's images have no login until a machine is given one.
pub const ADMIN: &str = "azureuser";
const URN_PARTS: [&str; 4] = ["publisher", "offer", "sku", "version"];
/// The size of most images' disks, in GiB. Azure's description of an image has none.
const USUAL_DISK: u64 = 30;

pub fn check(node: &Node, diagnostics: &mut Diagnostics) {
    let is_word = |text: &str, more: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    let mut reader = Reader::new(node, &node.properties, diagnostics);
    reader.parsed("availability_zone", "`1`, `2` or `3` on Azure", |text| {
        ["1", "2", "3"].contains(&text).then_some(())
    });
    reader.parsed("flavor", "a size, such as `Standard_B2s`", |text| {
        is_word(text, "_-").then_some(())
    });
    reader.parsed("image", "of the form `publisher:offer:sku:version` on Azure", |text| {
        let parts = Vec::from_iter(text.split(':'));
        (parts.len() == URN_PARTS.len() && parts.iter().all(|it| is_word(it, "_-."))).then_some(())
    });
    let links = node.relationships.iter();
    for link in links.filter(|link| link.lineage.is("tosca.relationships.AttachesTo")) {
        let expected = "a disk's number (LUN) from 0 to 63 on Azure";
        Reader::new(node, &link.properties, diagnostics)
            .parsed("device", expected, |text| text.parse().ok().filter(|lun: &u8| *lun < 64));
    }
}

pub fn properties(at: &Placement, server: &mut Server) -> Result<Exprs, Failure> {
    let (wish, first) = (server.wish, server.ports[0].1);
    if server.ports.iter().any(|(_, net)| net.vpc != first.vpc) {
        let problem = "on Azure all its networks have to be in one virtual network";
        return Err(at.error(&at.node.span, problem, "each Network with a `cidr` is one"));
    }
    let urn = server.image.id.text().unwrap_or_default();
    let image = URN_PARTS.into_iter().zip(urn.split(':')).map(|(key, it)| (key.into(), it.into()));
    let mut properties = exprs([
        ("image_id", server.image.id.clone().into()),
        ("image", Value::Map(image.collect()).into()),
        ("network_interface_ids", Expr::List(server.ports.iter().map(|it| it.0.clone()).collect())),
        ("tags", wish.tags().into()),
    ]);
    properties.extend(wish.user_data.clone().map(|data| ("user_data".into(), data.into())));
    let least = server.least_disk(at);
    let size = wish.size.gibibytes().filter(|&size| size > least.unwrap_or(USUAL_DISK));
    let zone = wish.zone.as_ref().map(|zone| &zone.value);
    properties.extend(literals(json!({"os_disk_size_gb": size, "zone": zone})));
    Ok(properties)
}

/// A disk that is in no zone cannot be given to a machine that is in one.
pub fn zone_of_disk(at: &Placement, net: Option<&Net>) -> Result<Option<String>, Failure> {
    let record = at.record(&at.address(None, "volume")).filter(|record| record.exists());
    match at.volume_zone(net)? {
        Some(zone) if record.is_some_and(|record| !record.properties.contains_key("zone")) => {
            let problem = format!("its volume is in no zone, and its server would be in `{zone}`");
            Err(at.error(&at.node.span, &problem, "cannot move"))
        }
        zone => Ok(zone),
    }
}

/// Adds what depends on a machine's final name, and on the node's other resources.
pub fn complete(at: &mut Placement) {
    let mut resources = std::mem::take(&mut at.resources);
    let attachments = resources.iter().filter(|it| it.kind == TERMS.kind("PublicIpAttachment"));
    let attachments = Vec::from_iter(attachments.map(|it| it.address.clone()));
    for vm in resources.iter_mut().filter(|it| it.address.role == TERMS.server.role) {
        // Azure refuses to change an interface while a machine is taking it, or letting it go.
        vm.after.extend(attachments.iter().filter(|it| it.key == vm.address.key).cloned());
        let kept = |property| at.recorded(&vm.address, property).and_then(Value::text);
        let [kept_admin, kept_host, kept_disk] =
            ["admin_username", "short_hostname", "os_disk_name"].map(kept);
        let instance = at.instances.iter_mut().find(|it| Some(&it.key) == vm.address.key.as_ref());
        let instance = instance.expect("a machine is made for an instance");
        let user = instance.machine.as_mut().map(|machine| &mut machine.user);
        let given = user.as_ref().and_then(|user| (**user).clone());
        let admin = kept_admin.or(given).unwrap_or(ADMIN.into());
        if let Some(user) = user.filter(|user| user.as_deref() == Some(ADMIN)) {
            *user = Some(admin.clone());
        }
        let name = vm.properties.get("name").and_then(text).unwrap_or_default();
        instance.attributes.insert("tosca_name".into(), name.as_str().into());
        let host = name.replace(['_', '.'], "-");
        vm.properties.extend(literals(json!({
            "admin_username": admin,
            "key_path": format!("/home/{admin}/.ssh/authorized_keys"),
            "short_hostname": kept_host.unwrap_or(host.trim_end_matches('-').into()),
            "os_disk_name": kept_disk.unwrap_or(format!("{name}_os_disk")),
        })));
    }
    // A template may spell the id of a disk otherwise than the listing does.
    for attachment in resources.iter_mut().filter(|it| it.kind == TERMS.kind("VolumeAttachment")) {
        let given = attachment.properties.get("id").and_then(text).unwrap_or_default();
        let mut disks = at.context.listed("volumes").iter();
        let listed = disks.find(|disk| disk.id().eq_ignore_ascii_case(&given));
        attachment.properties.extend(listed.map(|disk| ("id".into(), disk.id().into())));
    }
    at.resources = resources;
}
