//! A Compute's `authorized_keys`. A cloud gives a server its key only once, so these are put in
//! place by an operation on the server, which runs again when they change.

use crate::diagnostic::Diagnostics;
use crate::provider::fields::Reader;
use crate::resource;
use crate::topology::{Field, File, Node, Operation};
use crate::value::Value;

const INTERFACE: &str = "clouni";
const PROPERTY: &str = "authorized_keys";

/// `stored` is the node as it was last deployed: keys that have left the template must be removed.
pub fn authorization(
    node: &Node,
    stored: Option<&resource::Node>,
    diagnostics: &mut Diagnostics,
) -> Option<Operation> {
    let mut reader = Reader::new(node, &node.properties, diagnostics);
    let is_key = |text: &str| {
        !text.trim().contains(['\n', '\r'])
            && text.split_whitespace().any(|word| word.starts_with("AAAA"))
    };
    let keys = reader.texts(PROPERTY, "a line of an `authorized_keys` file", is_key);
    let mut past = stored.into_iter().flat_map(|stored| &stored.operations);
    if keys.is_empty() && !past.any(|past| past.id.name == format!("{INTERFACE}.{PROPERTY}")) {
        return None;
    }
    let span = node.properties.get(PROPERTY).map_or(&node.span, |field| &field.span).clone();
    let keys = Value::List(keys.iter().map(|key| key.trim().into()).collect());
    let is_secret = reader.value(PROPERTY).is_some_and(|written| written.value.has_secret());
    let value = if is_secret { keys.into_secret() } else { keys }.into();
    let file = File {
        name: "clouni-authorized-keys.yaml".into(),
        span: span.clone(),
        folder: node.span.path().with_file_name(""),
        deploy_path: None,
        checksum: None,
    };
    Some(Operation {
        interface: INTERFACE.into(),
        name: PROPERTY.into(),
        span: span.clone(),
        primaries: vec![file],
        dependencies: Vec::new(),
        inputs: [(PROPERTY.into(), Field { value, span, is_builtin_default: false })].into(),
        outputs: Default::default(),
        implicit_outputs: Default::default(),
        timeout: None,
        host: None,
    })
}
