//! A JSON Schema for templates: the grammar, and the members of the built-in types.
//!
//! It is for editors, and errs towards accepting. A template's own types, and all that needs a
//! second look at the file, are left to `validate`.

use serde_json::{Map, Value as Json, json};

use super::constraint::Operator;
use super::grammar;
use super::primitive::Primitive;
use super::term::{Term, TermKind};
use super::types::{Kind, Members, Properties, Schema, Type, Types};

pub fn json_schema() -> Json {
    let grammar = serde_saphyr::from_str(include_str!("grammar.yaml"));
    let mut schema: Json = grammar.expect("the grammar is valid YAML");
    let (types, definitions) = (&grammar::builtin_types(), &mut schema["definitions"]);
    let of_kind = |kind| types.iter().filter(move |it| it.kind == kind);
    for kind in Kind::ALL {
        let known = Vec::from_iter(of_kind(kind).map(|it| &*it.name));
        definitions[format!("{}_type_name", kind.word())] =
            json!({"anyOf": [{"enum": known}, {"type": ["string", "null"]}]});
    }
    for it in of_kind(Kind::Capability) {
        definitions[&*it.name] = json!({"properties": assignments(types, &it.members)});
    }
    for it in of_kind(Kind::Data).filter(|it| it.primitive == Primitive::Complex) {
        definitions[&*it.name] = closed(values(types, &it.members.properties));
    }
    definitions["node"]["allOf"] = of_kind(Kind::Node).map(|it| node_rule(types, it)).collect();
    schema
}

fn reference(name: &str) -> Json {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn closed(members: Json) -> Json {
    json!({"properties": members, "additionalProperties": false})
}

fn node_rule(types: &Types, node_type: &Type) -> Json {
    let members = &node_type.members;
    let capabilities = members.capabilities.iter().map(|(name, capability)| {
        let type_name = types.lineage(capability.entity.type_id).next();
        (name.to_string(), type_name.map_or(json!({}), reference))
    });
    let operations =
        |names: Vec<&str>| Map::from_iter(names.iter().map(|&name| (name.into(), json!({}))));
    let interfaces = members.interfaces.iter().map(|(name, interface)| {
        let known =
            json!({"properties": operations(super::types::names(&interface.operations).collect())});
        (name.to_string(), json!({"properties": {"operations": known}}))
    });
    let requirements = operations(super::types::names(&members.requirements).collect());
    let mut rule = assignments(types, members);
    rule["capabilities"] = closed(capabilities.collect());
    rule["interfaces"] = json!({"properties": Map::from_iter(interfaces)});
    rule["requirements"] = json!({"items": {"properties": requirements}});
    // A template may have a type of its own with any other short name, such as `Database`.
    let mut names = vec![&*node_type.name];
    names.extend((names[0] == "tosca.nodes.Compute").then_some("Compute"));
    json!({
        "if": {"required": ["type"], "properties": {"type": {"enum": names}}},
        "then": {"properties": rule},
    })
}

/// Each property is an attribute too (3.6.10.4), so the attributes are only suggested.
fn assignments(types: &Types, members: &Members) -> Json {
    let attributes = members.attributes.keys().map(|name| (name.to_string(), json!({})));
    json!({
        "properties": closed(values(types, &members.properties)),
        "attributes": {"properties": Map::from_iter(attributes)},
    })
}

fn values(types: &Types, properties: &Properties) -> Json {
    let described = properties.iter().map(|(name, property)| {
        let mut facts =
            Vec::from_iter(types.lineage(property.schema.type_id).next().map(String::from));
        match property.value.as_ref().and_then(text) {
            Some(default) => facts.push(format!("default `{default}`")),
            None => facts
                .extend((property.required && !property.has_value()).then(|| "required".into())),
        }
        let mut schema = value(types, &property.schema);
        schema["description"] = facts.join(", ").into();
        (name.to_string(), schema)
    });
    described.collect()
}

fn text(term: &Term) -> Option<&str> {
    match &term.kind {
        TermKind::Scalar(scalar) => Some(&scalar.text),
        _ => None,
    }
}

/// A function may stand for any value.
fn value(types: &Types, schema: &Schema) -> Json {
    let entry = || value(types, types.entry_schema(schema));
    let choices = schema.constraints.iter().find(|it| matches!(it.operator, Operator::ValidValues));
    let literal = match (types.primitive(schema), choices) {
        (Primitive::Any, _) => return json!({}),
        (Primitive::String, Some(choices)) => {
            let mut choices = Vec::from_iter(choices.operands.iter().map(text));
            choices.push(None);
            json!({"enum": choices})
        }
        (Primitive::Integer, _) => json!({"type": ["integer", "null"]}),
        (Primitive::Float, _) => json!({"type": ["number", "null"]}),
        (Primitive::Boolean, _) => json!({"type": ["boolean", "null"]}),
        (Primitive::Unit(_), _) => {
            json!({"type": ["string", "null"], "pattern": "^[-+0-9.e ]+[A-Za-z]+ *$"})
        }
        (Primitive::Range, _) => json!({"type": ["array", "null"]}),
        (Primitive::List, _) => json!({"type": ["array", "null"], "items": entry()}),
        (Primitive::Map, _) => json!({"type": ["object", "null"], "additionalProperties": entry()}),
        (Primitive::Complex, _) => {
            reference(types.lineage(schema.type_id).next().unwrap_or_default())
        }
        _ => json!({"type": ["string", "number", "boolean", "null"]}),
    };
    json!({"anyOf": [literal, reference("call")]})
}
