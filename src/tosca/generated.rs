//! Writing an Ansible module's description as a TOSCA file with one node type.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value as Json, json};

use crate::description::{ABSENT, Description, Parameter, Parameters, STATE, TYPE_PREFIX};

pub const MODULE_ROOT: &str = "module.nodes.Root";
pub(super) const LENIENT_LIST: &str = "module.datatypes.List";
/// Within a value of one of these, what is named like a secret is one.
pub(super) const FREE_FORMS: [&str; 2] = ["module.datatypes.Map", "module.datatypes.Any"];

/// Every node has these, with meanings of their own.
const TAKEN_ATTRIBUTES: [&str; 4] = ["state", "tosca_id", "tosca_name", "returned"];

/// Without a description, the type has no options of its own.
pub fn module_file(module: &str, description: Option<&Description>) -> Json {
    let mut data_types = Map::new();
    let mut node_type = json!({"derived_from": MODULE_ROOT});
    if let Some(description) = description {
        let family = format!("{TYPE_PREFIX}datatypes.{module}");
        let mut properties = properties(&description.options, &family, &mut data_types);
        if let Some(state) = properties.get_mut(STATE) {
            adapt_state(state, description);
        }
        let returns = description.returns.iter();
        let attributes = returns.filter(|(name, _)| !TAKEN_ATTRIBUTES.contains(&name.as_str()));
        node_type["description"] = plain(&description.summary).into();
        node_type["metadata"] = json!({"collection_version": description.version});
        node_type["properties"] = properties.into();
        node_type["attributes"] = attributes.map(|(name, it)| (name, attribute(it))).collect();
    }
    let mut file = json!({
        "tosca_definitions_version": "tosca_simple_yaml_1_3",
        "node_types": {format!("{TYPE_PREFIX}{module}"): node_type},
    });
    if !data_types.is_empty() {
        file["data_types"] = data_types.into();
    }
    file
}

/// Leaving the template is how a node becomes absent.
fn adapt_state(state: &mut Json, description: &Description) {
    if let Some(Json::Array(choices)) = state.pointer_mut("/constraints/0/valid_values")
        && choices.len() > 1
    {
        choices.retain(|choice| choice != ABSENT);
    }
    if description.implied_state().is_some() {
        state["required"] = false.into();
    }
}

/// A default is only mentioned: the module applies its own, and may tell it from a given value.
fn properties(
    options: &Parameters,
    family: &str,
    types: &mut Map<String, Json>,
) -> Map<String, Json> {
    let mut property = |name: &String, option: &Parameter| {
        let mut definition = schema(option, &format!("{family}.{name}"), types);
        definition["required"] = option.required.into();
        let default = Some(&option.default).filter(|default| !default.is_null());
        let default = default.map_or_default(|default| format!(" Default: {default}."));
        let text = plain(&option.text) + &default;
        if !text.is_empty() {
            definition["description"] = text.trim().into();
        }
        let is_secret = option.is_secret(name);
        if is_secret || crate::value::is_secret_name(name) {
            definition["metadata"] = json!({"sensitive": is_secret});
        }
        definition
    };
    options.iter().map(|(name, option)| (name.clone(), property(name, option))).collect()
}

fn schema(option: &Parameter, own_name: &str, types: &mut Map<String, Json>) -> Json {
    let is_list = option.type_name == "list";
    let item = if is_list { &option.elements } else { &option.type_name };
    let mut schema = json!({"type": match type_name(item) {
        "map" => FREE_FORMS[0],
        "any" => FREE_FORMS[1],
        other => other,
    }});
    if !option.options.is_empty() {
        let properties = properties(&option.options, own_name, types);
        types.insert(own_name.into(), json!({"properties": properties}));
        schema["type"] = own_name.into();
    }
    // Ansible converts a choice of another type, in ways that a constraint cannot follow.
    let fits = |choice: &Json| match type_name(item) {
        "string" | "any" => choice.is_string(),
        "integer" => choice.is_i64(),
        _ => false,
    };
    if !option.choices.is_empty() && option.choices.iter().all(fits) {
        schema["constraints"] = json!([{"valid_values": option.choices}]);
        if type_name(item) == "any" {
            schema["type"] = "string".into();
        }
    }
    if is_list { json!({"type": LENIENT_LIST, "entry_schema": schema}) } else { schema }
}

/// Nothing holds a module to the types that it documents, so a path may lead into any collection.
fn attribute(returned: &Parameter) -> Json {
    let type_name = Some(type_name(&returned.type_name)).filter(|it| !["list", "map"].contains(it));
    json!({"type": type_name.unwrap_or("any"), "description": plain(&returned.text)})
}

fn type_name(ansible_name: &str) -> &'static str {
    match ansible_name {
        "str" | "path" => "string",
        "int" => "integer",
        "float" => "float",
        "bool" => "boolean",
        "list" => "list",
        "dict" => "map",
        _ => "any",
    }
}

/// Without Ansible's markup, such as `C(absent)`.
fn plain(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:RV|[BCEIMOPUV])\(([^()]*)\)").expect("the pattern is valid")
    });
    let text = MARKUP.replace_all(text, "`$1`").replace(char::is_control, " ");
    Vec::from_iter(text.split_whitespace()).join(" ")
}
