//! `--configuration-tool kubernetes`: the objects as manifests for `kubectl`.

use super::options::Legacy;
use crate::cli::pipeline::Purpose;
use crate::cli::pipeline::prepare::Compiled;
use crate::cli::{Console, Error, Result};
use crate::plan::{Graph, World};
use crate::provider::Provider;
use crate::state::write_private;
use crate::value::Value;

/// In the order of creation, or for a delete in the reverse.
pub fn deliver(
    console: &Console,
    compiled: &Compiled,
    legacy: &Legacy,
    purpose: Purpose,
) -> Result {
    let Compiled { opened, wanted, .. } = compiled;
    if opened.provider()? != Provider::Kubernetes {
        return Err(Error::Usage(
            "`--configuration-tool kubernetes` needs `--provider kubernetes`".into(),
        ));
    }
    for (name, _) in wanted.nodes.iter().filter(|(_, node)| node.all_operations().next().is_some())
    {
        console.warn(format_args!(
            "manifests cannot hold the operations of `{name}`, which are left out"
        ));
    }
    let (world, mut manifests) = (World::new(wanted, &opened.state.records), Vec::new());
    for resource in Graph::new(wanted)?.resources() {
        manifests.push(resource.properties["manifest"].evaluate(&world.view(None)).map_err(|cause| {
            Error::Usage(format!(
                "`{}` reads what only a deploy can tell: {cause}\nRead a Service's name instead, or deploy without `--configuration-tool`.",
                resource.address
            ))
        })?);
    }
    if purpose == Purpose::Delete {
        manifests.reverse();
    }
    let document = |one: &Value| serde_saphyr::to_string(&one.to_json()).expect("it is plain data");
    let text: String = manifests.iter().map(|one| format!("---\n{}", document(one))).collect();
    let secrets = Value::Map(wanted.inputs.clone()).secret_texts();
    let held = Value::List(manifests).secret_texts();
    if !held.iter().any(|text| secrets.iter().any(|secret| text.contains(secret))) {
        return legacy.deliver(console, &text);
    }
    match legacy.output_file.as_ref().filter(|_| !legacy.debug) {
        Some(path) => write_private(path, text).map_err(Error::unwritable(path)),
        None => Err(Error::Usage(
            "the manifests hold a secret input, so they are not printed: give `--output-file`, without `--debug`".into(),
        )),
    }
}
