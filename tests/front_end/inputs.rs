//! Inputs from the user, and secrets.

use clouni::diagnostic::Diagnostics;
use clouni::topology::Inputs;
use clouni::tosca::Strictness;
use clouni::value::{Expr, Value};

use crate::project::{Project, assert_findings, json, node, rendered};
use crate::yaml::parse;

const MARKER: &str = "hunter2-marker";

fn declaring(definition: &str) -> Project {
    Project::new(&format!("topology_template:\n  inputs:\n    {definition}"))
}

fn from_file(text: &str) -> Inputs {
    let (mut inputs, mut diagnostics) = (Inputs::default(), Diagnostics::default());
    inputs.add_file(parse(text).unwrap(), &mut diagnostics);
    assert_findings(&diagnostics, &[]);
    inputs
}

fn from_text(name: &str, text: &str) -> Inputs {
    let mut inputs = Inputs::default();
    inputs.set_text(name, text);
    inputs
}

#[test]
fn text_is_typed_by_the_declaration() {
    let hostile = r#"{{ 7*7 }} $(id) 'é""#;
    for (definition, text, expected) in [
        ("{ type: string }", hostile, hostile.into()),
        ("{ type: string }", " null ", " null ".into()),
        ("{ type: string }", "", "".into()),
        ("{ type: version }", "22.10", "22.10".into()),
        ("{ description: untyped }", "12", "12".into()),
        ("{ type: integer }", "12", json("12")),
        ("{ type: boolean }", "true", json("true")),
        ("{ type: list, entry_schema: string }", "[1, b]", json(r#"["1","b"]"#)),
        ("{ type: map }", r#"{"get_input": "it"}"#, json(r#"{"get_input":"it"}"#)),
    ] {
        let topology =
            declaring(&format!("it: {definition}")).topology_with(&from_text("it", text));
        assert_eq!(Expr::from(topology.inputs["it"].clone()), expected);
    }
}

#[test]
fn the_last_value_given_wins_over_the_default() {
    let project = declaring("a: &n { type: integer, default: 0 }\n    b: *n\n    c: *n\n    d: *n");
    let mut inputs = from_file(r#"{"b": 1, "c": 1, "d": 1}"#);
    inputs.set_value("a", Value::Null);
    inputs.set_text("c", "2");
    inputs.set_value("d", Value::Integer(3));
    inputs.add_file(parse("").unwrap(), &mut Diagnostics::default());
    let values: Vec<Value> = project.topology_with(&inputs).inputs.into_values().collect();
    assert_eq!(values, [0, 1, 2, 3].map(Value::Integer));
}

#[test]
fn mistakes_in_inputs() {
    let project = declaring(
        "count: { type: integer, constraints: [ less_than: 5 ] }
    tags: { type: list, default: [] }
  outputs: { twice: { value: [ get_input: count, get_input: count ] } }",
    );
    for (inputs, expected) in [
        (Inputs::default(), "give it with `-i count=...`"),
        (from_text("count", "many"), "input `count` must be an integer"),
        (from_file("count: 5"), "must be less than 5, but is 5"),
        (from_file("count: 1\ntgas: []"), "did you mean `tags`?"),
    ] {
        assert_findings(&project.build_with(&inputs).1, &[expected]);
    }
    let mut inputs = from_file("count: 1");
    inputs.set_text("tags", "[open");
    assert_findings(&project.build_with(&inputs).1, &["must be a list in YAML or JSON"]);

    let mut diagnostics = Diagnostics::default();
    inputs.add_file(parse("count=1").unwrap(), &mut diagnostics);
    assert_findings(&diagnostics, &["not a map"]);
}

const SECRETS: &str = "
node_types:
  App:
    derived_from: SoftwareComponent
    properties: { url: { type: string }, use_token: { type: boolean, default: true } }
    attributes: { api_token: { type: string } }
topology_template:
  inputs:
    db_password: { type: string, default: a }
    pin: { type: integer, default: 1, metadata: { sensitive: true } }
    login: { type: Credential, default: { user: me, token: b } }
    page_token: { type: string, default: c, metadata: { sensitive: false } }
  node_templates:
    app:
      type: App
      properties:
        url: { concat: [ 'db://', get_input: db_password ] }
        admin_credential: { get_input: login }
      interfaces:
        Standard:
          create: { implementation: a.sh, inputs: { secret: { get_attribute: [ SELF, state ] } } }";

#[test]
fn secrets_are_marked_and_so_is_what_is_made_of_them() {
    let project = Project::new(SECRETS);
    let template = project.load(Strictness::Standard).0.unwrap();
    let names = ["db_password", "pin", "login", "page_token", "undeclared_password"];
    assert_eq!(names.map(|name| template.is_secret_input(name)), [true, true, true, false, false]);
    assert_eq!(names.map(|name| template.declares_input(name)), [true, true, true, true, false]);

    let topology = project.topology();
    assert_eq!(
        Value::Map(topology.inputs.clone()).to_string(),
        r#"{"db_password":"********","pin":"********","login":{"token_type":"password","token":"********","user":"me"},"page_token":"c"}"#
    );
    let app = node(&topology, "app");
    assert_eq!(app.properties["url"].value, Value::from("db://a").into_secret().into());
    assert_eq!(app.properties["admin_credential"].value, topology.inputs["login"].clone().into());
    assert_eq!(app.properties["use_token"].value, json("true"));
    assert!(app.attributes["api_token"].sensitive && !app.attributes["use_token"].sensitive);
    std::assert_matches!(app.operations[0].inputs["secret"].value, Expr::Sensitive(_));
}

#[test]
fn no_error_shows_a_secret() {
    let project = declaring(
        "plain: { type: integer, default: 1 }
    pin: { type: integer, default: 1, metadata: { sensitive: true } }
    login: { type: Credential, required: false }
    password: { type: string, default: 'a:1', constraints: [ max_length: 20 ] }
  outputs:
    number: { type: integer, value: { token: [ get_input: password, ':', 1 ] } }",
    );
    project.topology();
    let mut given_as_secret = Inputs::default();
    given_as_secret.set_secret("plain", MARKER);
    let mut from_vault = Inputs::default();
    from_vault
        .add_secret_file(parse(&format!("plain: {MARKER}")).unwrap(), &mut Diagnostics::default());
    for inputs in [
        given_as_secret,
        from_vault,
        from_text("pin", MARKER),
        from_text("login", MARKER),
        from_text("password", MARKER),
        from_text("password", &MARKER.repeat(2)),
        from_text("password", &format!(":{MARKER}")),
        from_file(&format!("pin: {MARKER}")),
        from_file(&format!("pasword: {MARKER}")),
        from_file(&format!(r#"{{"plain": "x", "password": "{MARKER}"}}"#)),
    ] {
        let shown = rendered(&project.build_with(&inputs).1);
        assert!(shown.contains("error") && !shown.contains(MARKER), "{shown}");
    }
    assert!(rendered(&project.build_with(&from_text("plain", MARKER)).1).contains(MARKER));
}
