//! `import`: make a resource that exists already the cluster's own.

mod module;
mod takeover;

use std::path::PathBuf;

use jiff::Timestamp;

use crate::address::Selector;
use crate::apply::Session;
use crate::cli::cluster::Opened;
use crate::cli::compat::records;
use crate::cli::options::Approval;
use crate::cli::pipeline::execute::record_run;
use crate::cli::pipeline::prepare::{Compiled, Wanted};
use crate::cli::selection::select;
use crate::cli::{Console, Error, Result};
use crate::plan::{World, refresh};
use crate::resource::{Deployment, Listings, Resource};
use crate::state::ResourceRecord;

#[derive(clap::Args)]
#[command(
    after_help = "A server comes with its ports and its floating IP. From then on `delete` deletes them.

Examples:
  clouni import -t app.yaml -p openstack -c demo 'web[1]' 5f0c…
  clouni import -c demo web.keypair web_keypair
  clouni import -t app.yaml -p openstack -c demo --from id_vars_demo.yaml"
)]
pub struct Arguments {
    /// `web` or `web[2]` for a server, or a resource as `plan` names it
    #[arg(required_unless_present = "from")]
    node: Option<String>,
    /// The resource's id, or its name. A module's has the name that the template gives it
    #[arg(required_unless_present = "from")]
    id: Option<String>,
    /// Take over all that Python Clouni recorded in this `id_vars` or `instance_model` file
    #[arg(long, value_name = "FILE", conflicts_with = "node")]
    from: Option<PathBuf>,
    #[command(flatten)]
    wanted: Wanted,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let recorded = arguments.from.as_deref().map(records::read).transpose()?;
    let mut compiled = arguments.wanted.lock_and_compile(console, &Approval::default())?;
    let placed = compiled.place(console, false).await;
    let Compiled { mut opened, session, wanted, .. } = compiled;
    let imported = async {
        let (listings, _) = placed?;
        let imported = match (recorded, arguments.node.zip(arguments.id)) {
            (_, Some((node, id))) => {
                import_one(&session, &mut opened, &wanted, &listings, &node, &id).await?
            }
            (recorded, None) => takeover::take_over(
                console,
                &mut opened,
                &wanted,
                &listings,
                recorded.unwrap_or_default(),
            )?,
        };
        refresh(&mut opened.state.records, &listings);
        Result::Ok(imported)
    };
    let imported = imported.await;
    session.close().await;
    let imported = imported?;
    opened.state.cluster.deleted = false;
    record_run(console, &mut opened, "import", imported.len())?;
    imported.iter().for_each(|line| console.note(line));
    console.note("`clouni plan` shows what a deploy would change.");
    Ok(())
}

async fn import_one(
    session: &Session,
    opened: &mut Opened,
    wanted: &Deployment,
    listings: &Listings,
    node: &str,
    id: &str,
) -> Result<Vec<String>> {
    let resource = named(wanted, node)?;
    if opened.state.records.kinds[&resource.kind].probe.is_some() {
        return Ok(vec![module::import(session, opened, wanted, resource, id).await?]);
    }
    let id = identify(opened, listings, resource, id)?;
    let companions = opened
        .provider()?
        .companions(&resource.address, &id, listings)
        .into_iter()
        .filter(|_| resource.is_primary);
    let companions = companions
        .filter_map(|(address, id)| Some((wanted.resources().find(|r| r.address == address)?, id)));
    let mut imported = Vec::new();
    for (resource, id) in companions.chain([(resource, id.clone())]) {
        imported.extend(adopt(opened, wanted, listings, resource, &id)?);
    }
    Ok(imported)
}

fn named<'a>(wanted: &'a Deployment, name: &str) -> Result<&'a Resource> {
    if let Some(resource) = wanted.resources().find(|resource| resource.address.to_string() == name)
    {
        return Ok(resource);
    }
    let unknown = || {
        Error::unknown(
            "resource",
            name,
            wanted.resources().map(|resource| resource.address.to_string()),
        )
    };
    let selector = name
        .parse::<Selector>()
        .ok()
        .filter(|s| wanted.nodes.contains_key(&s.node))
        .ok_or_else(unknown)?;
    let [instance] = &select(wanted, &selector)?[..] else {
        return Err(Error::Usage(format!(
            "`{name}` has several instances: name one, such as `{name}[1]`"
        )));
    };
    let mut own =
        wanted.nodes[&instance.node].resources.iter().filter(|resource| resource.is_primary);
    own.find(|resource| resource.address.key.as_ref().is_none_or(|key| *key == instance.key))
        .ok_or_else(|| Error::Usage(format!("`{name}` is not something in a cloud")))
}

fn identify(
    opened: &Opened,
    listings: &Listings,
    resource: &Resource,
    given: &str,
) -> Result<String> {
    let kind = &opened.state.records.kinds[&resource.kind];
    let objects = listings.get(&kind.list.name).into_iter().flatten();
    let is_meant = |object: &&crate::resource::Object| {
        object.text("name") == given
            || kind.read_attributes(object).values().any(|value| value.as_str() == Some(given))
    };
    match objects.filter(is_meant).collect::<Vec<_>>()[..] {
        [object] => Ok(object.id().into()),
        [] => Err(Error::Usage(format!("the project has no {} `{given}`", kind.noun))),
        _ => Err(Error::Usage(format!(
            "more than one {} is named `{given}`: give its id",
            kind.noun
        ))),
    }
}

/// Takes the object to be what the template asks for, but for what can be read back from it.
/// Returns a line for the user, unless the cluster has it already.
fn adopt(
    opened: &mut Opened,
    wanted: &Deployment,
    listings: &Listings,
    resource: &Resource,
    id: &str,
) -> Result<Option<String>> {
    let (records, address) = (&opened.state.records, &resource.address);
    let kind = &records.kinds[&resource.kind];
    let is_same = |record: &ResourceRecord| {
        record.id() == Some(id) && records.kinds[&record.kind].list == kind.list
    };
    match records
        .resources
        .iter()
        .find(|(other, record)| record.exists() && (*other == address || is_same(record)))
    {
        Some((other, record)) if other == address && is_same(record) => return Ok(None),
        Some((other, record)) => {
            let text = format!(
                "`{other}` is the {} {} already: `forget` that first",
                kind.noun,
                record.id().unwrap_or_default()
            );
            return Err(Error::Refused(text));
        }
        None => {}
    }
    let object = listings[&kind.list.name]
        .iter()
        .find(|object| object.id() == id)
        .expect("the id comes from this listing");
    let instance = address.instance();
    let mut properties =
        World::new(wanted, records).view(instance.as_ref()).evaluate_set(&resource.properties);
    properties.retain(|name, _| !kind.unsent.contains(name));
    // Also where the template's value comes from a resource that is yet to be made.
    let observed = kind.observed.iter().filter(|(name, _)| resource.properties.contains_key(*name));
    for (name, path) in observed {
        properties.entry(name.clone()).or_insert_with(|| object.value(path));
    }
    properties.extend(kind.identified_by.iter().map(|name| (name.clone(), object.value(name))));
    // One that this cluster once made and forgot still carries its mark.
    let mark = kind.mark.as_ref().map_or_default(|field| object.text(field)).into();
    let mut record = ResourceRecord::intent(resource, properties, mark, Timestamp::now());
    record.observe(kind, object);
    record.was_ready = true;
    let line = format!("Imported the {} {id} as `{address}`.", kind.noun);
    opened.state.records.resources.insert(address.clone(), record);
    Ok(Some(line))
}
