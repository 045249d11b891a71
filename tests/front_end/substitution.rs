//! Nodes for which an imported template stands in.

use crate::project::{Project, attribute, json, links, node};

const TYPES: &str = "
node_types:
  Tier:
    derived_from: Root
    properties:
      port: { type: integer }
      flavour: { type: string, default: plain }
      colour: { type: string, required: false }
    attributes: { url: { type: string }, unmapped: { type: string } }
    capabilities: { site: Endpoint, scalable: Scalable }
    requirements: [ database: { capability: Endpoint.Database, occurrences: [ 0, 1 ] } ]
  Web:
    derived_from: WebServer
    properties: { port: { type: integer } }
    requirements: [ db: { capability: Endpoint.Database, relationship: ConnectsTo, occurrences: [ 0, 1 ] } ]
  Stack: { derived_from: Root, attributes: { url: { type: string } }, capabilities: { site: Endpoint } }";

const TIER: &str = "
imports: [ types.yaml ]
topology_template:
  substitution_mappings:
    node_type: Tier
    substitution_filter: { properties: [ flavour: plain ] }
    properties: { port: [ listen ] }
    attributes: { url: [ address ] }
    capabilities: { site: [ web, data_endpoint ], scalable: [ vm, scalable ] }
    requirements: { database: [ web, db ] }
  inputs: { listen: { type: PortDef } }
  node_templates:
    vm: { type: Compute }
    web: { type: Web, properties: { port: { get_input: listen } }, requirements: [ host: vm ] }
  outputs:
    address: { value: { get_attribute: [ vm, public_address ] } }";

fn project(nodes: &str, tier: &str) -> Project {
    let template = format!(
        "imports: [ types.yaml, tier.yaml, stack.yaml ]
topology_template:
  node_templates:
    db: {{ type: Database, properties: {{ name: shop }} }}
    {nodes}"
    );
    let stack = "imports: [ types.yaml ]
topology_template:
  substitution_mappings: { node_type: Stack, capabilities: { site: [ tier, site ] } }
  node_templates: { tier: { type: Tier, directives: [ substitute ], properties: { port: 443 } } }
  outputs: { url: { value: { get_attribute: [ tier, url ] } } }";
    Project::new(&template)
        .with("types.yaml", TYPES)
        .with("tier.yaml", tier)
        .with("stack.yaml", stack)
}

#[test]
fn one_template_stands_in_for_two_nodes() {
    let topology = project(
        "a:
      type: Tier
      directives: [ substitute ]
      metadata: { become: true, renamed_from: old }
      properties: { port: 80 }
      capabilities: { scalable: { properties: { default_instances: 3 } } }
      requirements: [ database: db ]
    b: { type: Tier, directives: [ substitute ], properties: { port: 81 }, requirements: [ dependency: a ] }
    balancer: { type: LoadBalancer, requirements: [ application: b ] }
  outputs:
    url: { value: { get_attribute: [ b, url ] } }
    port: { value: { get_attribute: [ b, port ] } }
    protocol: { value: { get_attribute: [ b, site, protocol ] } }",
        TIER,
    )
    .topology();
    let names: Vec<&str> = topology.nodes.keys().map(|name| name.as_str()).collect();
    assert_eq!(names, ["db", "a/vm", "a/web", "b/vm", "b/web", "balancer"]);
    let port = |name| node(&topology, name).properties["port"].value.clone();
    assert_eq!([port("a/web"), port("b/web")], [json("80"), json("81")]);

    assert_eq!(links(node(&topology, "a/web")), ["host>a/vm", "db>db"]);
    assert!(node(&topology, "a/web").relationships[1].lineage.is("tosca.relationships.ConnectsTo"));
    assert_eq!(links(node(&topology, "b/vm")), ["dependency>a/vm", "dependency>a/web"]);
    assert_eq!(links(node(&topology, "balancer")), ["application>b/web"]);

    let instances =
        &node(&topology, "a/vm").capabilities["scalable"].properties["default_instances"];
    assert_eq!((&instances.value, instances.is_builtin_default), (&json("3"), false));
    assert!(node(&topology, "b/vm").capabilities.is_empty());
    let metadata = |key: &str| node(&topology, "a/web").metadata[key].value.clone();
    assert_eq!(["become", "renamed_from"].map(metadata), ["true".into(), "old/web".into()]);

    assert_eq!(topology.outputs["url"].value, attribute("b/vm", "public_address"));
    assert_eq!(topology.outputs["port"].value, json("81"));
    assert_eq!(
        topology.outputs["protocol"].value,
        attribute("b/web", "capabilities.data_endpoint.protocol")
    );
}

#[test]
fn substitutions_nest() {
    let topology = project(
        "s: { type: Stack, directives: [ substitute ] }
    balancer: { type: LoadBalancer, requirements: [ application: s ] }
  outputs: { url: { value: { get_attribute: [ s, url ] } } }",
        TIER,
    )
    .topology();
    assert_eq!(links(node(&topology, "balancer")), ["application>s/tier/web"]);
    assert_eq!(topology.outputs["url"].value, attribute("s/tier/vm", "public_address"));
}

#[test]
fn an_inner_function_reads_across_a_mapped_requirement() {
    let tier = TIER.replace(
        "requirements: [ host: vm ]",
        "interfaces: { Standard: { create: { implementation: a.sh, inputs: { name: { get_property: [ SELF, db, name ] } } } } }",
    );
    let outer = "a: { type: Tier, directives: [ substitute ], properties: { port: 80 }, requirements: [ database: db ] }";
    let topology = project(outer, &tier).topology();
    assert_eq!(node(&topology, "a/web").operations[0].inputs["name"].value, "shop".into());
}

#[test]
fn a_node_needs_the_directive_only_since_1_3() {
    let nodes = |version| {
        let template = format!(
            "tosca_definitions_version: tosca_simple_yaml_1_{version}
imports: [ types.yaml, tier.yaml ]
topology_template: {{ node_templates: {{ a: {{ type: Tier, properties: {{ port: 80 }} }} }} }}"
        );
        project("", TIER).with("service.yaml", &template).topology().nodes.len()
    };
    assert_eq!([nodes(2), nodes(3)], [2, 1]);
}

#[test]
fn what_a_substitute_cannot_honour_is_named() {
    for (rest, expected) in [
        ("properties: { port: 80, flavour: spicy } }", "no template can substitute node `a`"),
        ("properties: { port: 0 } }", "input `listen` of the substitute for `a` must be between"),
        ("properties: { port: 80, colour: red } }", "property `colour` of node `a` has no effect"),
        (
            "properties: { port: 80 }, interfaces: { Standard: { create: a.sh } } }",
            "would never run",
        ),
        (
            "properties: { port: 80 } }\n  outputs: { o: { get_attribute: [ a, unmapped ] } }",
            "nothing sets attribute",
        ),
        ("properties: { port: 80 } }\n    a/vm: { type: Root }", "two nodes are called `a/vm`"),
    ] {
        project(&format!("a: {{ type: Tier, directives: [ substitute ], {rest}"), TIER)
            .assert_unbuildable(expected);
    }
}

#[test]
fn mistakes_in_mappings() {
    for (right, wrong, expected) in [
        ("node_type: Tier", "node_type: Tear", "unknown node type `Tear`"),
        ("port: [ listen ]", "port: [ lisen ]", "did you mean `listen`?"),
        ("flavour: plain", "flavor: plain", "warning: did you mean `flavour`?"),
        ("flavour: plain", "port: { less_than: many }", "must be an integer"),
        ("port: [ listen ]", "", "no input takes the required property `port`"),
        (
            "port: [ listen ]",
            "port: [ listen ], colour: [ listen ]",
            "is a string, but input `listen` takes an integer",
        ),
        ("url: [ address ]", "url: [ adress ]", "did you mean `address`?"),
        ("url: [ address ]", "uri: [ address ]", "did you mean `url`?"),
        ("[ vm, scalable ]", "[ mv, scalable ]", "did you mean `vm`?"),
        ("[ vm, scalable ]", "[ vm, os ]", "must be a `tosca.capabilities.Scalable`"),
        ("[ web, db ]", "[ vm, db ]", "`vm` has no requirement `db`"),
        ("[ web, db ]", "web", "must name a node"),
    ] {
        project("", &TIER.replace(right, wrong)).assert_invalid(expected);
    }
}
