//! Imperative workflows and policy triggers.

use clouni::address::ResourceAddr;
use clouni::topology::workflow::{Activity, Call, Lifecycle, Step};
use clouni::topology::{Inputs, OperationHost};
use clouni::value::{AttributeRef, EvalError, Scope, Value};

use crate::project::{Project, assert_each_invalid, assert_findings, attribute, json, reference};

const FRAME: &str = "
interface_types:
  Backup: { operations: { dump: { inputs: { level: { type: integer, default: 1 }, to: { type: string, default: disk } } } } }
policy_types:
  Nightly: { properties: { level: { type: integer, default: 9, constraints: [ less_than: 10 ] } } }
node_types:
  Store:
    derived_from: Root
    attributes: { used: { type: scalar-unit.size } }
    interfaces: { backup: { type: Backup, operations: { dump: dump.sh } } }
topology_template:
  node_templates:
    a: { type: Store }
    b:
      type: Store
      requirements:
        - dependency: plain
        - dependency: { node: a, relationship: { interfaces: { Configure: { target_changed: sync.sh } } } }
    plain: { type: Root }
  groups: { stores: { type: Root, members: [ a, b ] } }
  CASE";

fn project(case: &str) -> Project {
    Project::new(&FRAME.replace("CASE", case))
}

fn calls(step: &Step, position: usize) -> &[Call] {
    let Activity::Call(calls) = &step.activities[position] else { panic!("{step:?}") };
    calls
}

#[test]
fn steps_have_their_targets_and_activities() {
    let topology = project(
        "workflows:
    save:
      inputs: { depth: { type: integer, default: 2 } }
      steps:
        dump:
          target: stores
          operation_host: ORCHESTRATOR
          activities:
            - call_operation: { operation: backup.dump, inputs: { level: { get_input: depth }, id: { get_attribute: [ SELF, tosca_id ] } } }
            - call_operation: tosca.interfaces.node.lifecycle.Standard.stop
            - set_state: stopping
          on_success: [ sync ]
          on_failure: remove
        sync: { target: b, target_relationship: dependency, activities: [ call_operation: Configure.target_changed ] }
        remove: { target: a, activities: [ delegate: undeploy ] }
    deep: { steps: { only: { target: a, activities: [ inline: { workflow: save, inputs: { depth: 5 } } ] } } }",
    )
    .topology();
    let steps = &topology.workflows["save"].as_ref().unwrap().steps;
    let dump = &steps["dump"];
    assert_eq!([&dump.on_success[..], &dump.on_failure], [["sync"], ["remove"]]);
    let [_, on_b] = calls(dump, 0) else { panic!("{dump:?}") };
    let input = |name: &str| on_b.operation.inputs[name].value.clone();
    assert_eq!(
        ["level", "to", "id"].map(input),
        [json("2"), "disk".into(), attribute("b", "tosca_id")]
    );
    assert_eq!(on_b.operation.host, Some(OperationHost::Orchestrator));
    assert!(calls(dump, 1).is_empty(), "`stop` has no implementation");
    let Activity::SetState { attributes, state } = &dump.activities[2] else { panic!("{dump:?}") };
    assert_eq!(
        (&attributes[..], &**state),
        (&[reference("a", "state"), reference("b", "state")][..], "stopping")
    );

    let [sync] = calls(&steps["sync"], 0) else { panic!("{steps:?}") };
    assert_eq!((sync.node.as_str(), sync.relationship), ("b", Some(1)));
    std::assert_matches!(steps["remove"].activities[..], [Activity::Delegate(Lifecycle::Undeploy)]);

    let deep = topology.workflows["deep"].as_ref().unwrap();
    let Activity::Inline(inlined) = &deep.steps["only"].activities[0] else { panic!("{deep:?}") };
    assert_eq!(calls(&inlined.steps["dump"], 0)[0].operation.inputs["level"].value, json("5"));
}

/// A deployment in which `used` is 2 GB and no other attribute is set.
struct HalfFull;

impl Scope for HalfFull {
    fn attribute(&self, read: &AttributeRef) -> Result<Value, EvalError> {
        let unset = EvalError::Unset { owner: read.node.to_string(), name: read.name.clone() };
        (read.name == "used").then(|| "2 GB".into()).ok_or(unset)
    }

    fn every(&self, _: &AttributeRef) -> Result<Value, EvalError> {
        unreachable!("conditions are about one instance")
    }

    fn resource(&self, _: &ResourceAddr, _: &str) -> Result<Value, EvalError> {
        unreachable!("the front end knows no resources")
    }
}

#[test]
fn conditions_are_judged_by_the_attributes_type() {
    for (condition, expected) in [
        ("used: [ greater_than: 300 MB ]", true),
        ("used: { less_than: 1 GiB }", false),
        ("assert: [ used: [ equal: 2000 MB ] ]", true),
        ("state: [ equal: started ]", false),
        ("used: 2 GB, state: started", false),
        ("or: [ state: started, used: 2 GB ]", true),
        ("not: [ used: 2 GB ]", false),
        ("not: [ used: 2 GB, state: started ]", true),
    ] {
        let topology = project(&format!(
            "workflows:
    w:
      preconditions: [ {{ target: a, condition: [ {condition} ] }} ]
      steps: {{ s: {{ target: a, filter: [ {condition} ], activities: [] }} }}"
        ))
        .topology();
        let workflow = topology.workflows["w"].as_ref().unwrap();
        for guard in [&workflow.preconditions[0], &workflow.steps["s"].targets[0]] {
            assert_eq!(guard.condition.holds(&HalfFull), Ok(expected), "{condition}");
        }
    }
}

#[test]
fn a_workflow_that_cannot_run_blocks_no_deploy() {
    let project = project(
        "workflows:
    needy: { inputs: { file: { type: string } } }
    foreign: { implementation: flow.bpmn }
    odd: { steps: { s: { target: a, activities: [ delegate: dance ] } } }",
    );
    let workflows = project.topology().workflows;
    for (name, expected) in
        [("needy", "`-i file=...`"), ("foreign", "external"), ("odd", "no workflow `dance`")]
    {
        assert_findings(workflows[name].as_ref().unwrap_err(), &[expected]);
    }
    let mut inputs = Inputs::default();
    inputs.set_text("file", "dump.sql");
    assert!(project.topology_with(&inputs).workflows["needy"].is_ok());
}

#[test]
fn mistakes_in_workflows() {
    assert_each_invalid(
        &FRAME.replace("CASE", "workflows: { w: { steps: { s: { CASE } } } }"),
        &[
            ("target: c, activities: []", "unknown node or group `c`"),
            ("target: a", "has no `activities`"),
            ("target: a, target_relationship: host, activities: []", "no requirement `host`"),
            ("target: a, activities: [], on_success: [ t ]", "has no step `t`"),
            ("target: a, activities: [], on_failure: [ s ]", "form a cycle: `s`"),
            ("target: a, activities: [], filter: [ usde: 1 ]", "did you mean `used`?"),
            ("target: a, activities: [], filter: [ used: [ less_than: 300 ] ]", "must be a size"),
            (
                "target: a, activities: [], filter: [ not: [ used: [ length: 1 ] ] ]",
                "does not apply",
            ),
            ("target: a, activities: [], operation_host: SOURCE", "cannot run on `SOURCE`"),
            ("target: a, activities: [ call: backup.dump ]", "unknown activity"),
            (
                "target: a, activities: [ call_operation: backup.dupm ]",
                "did you mean `backup.dump`?",
            ),
            (
                "target: plain, activities: [ call_operation: backup.dump ]",
                "node `plain` has no operation",
            ),
            (
                "target: a, activities: [ call_operation: { operation: backup.dump, inputs: { level: x } } ]",
                "must be an integer",
            ),
            ("target: a, activities: [ set_state: stated ]", "warning: did you mean `started`?"),
            ("target: a, activities: [ inline: v ]", "unknown workflow `v`"),
            ("target: a, activities: [ inline: w ]", "inline each other in a cycle"),
        ],
    );
}

fn policy(properties: &str, trigger: &str) -> Project {
    project(&format!(
        "policies: [ nightly: {{ type: Nightly, properties: {{ {properties} }}, targets: [ stores, plain ], triggers: {{ t: {{ {trigger} }} }} }} ]"
    ))
}

const DUMP: &str = "event: midnight, action: [ call_operation: { operation: backup.dump, inputs: { level: { get_property: [ SELF, level ] } } } ]";

#[test]
fn a_trigger_calls_the_targets_that_pass_its_filter() {
    for (rest, nodes, has_unchecked_condition) in [
        ("description: all", &["a", "b"][..], false),
        ("target_filter: { node: b }, condition: [ used: [ greater_than: 1 GB ] ]", &["b"], false),
        (
            "target_filter: { node: Store }, condition: { constraint: [ load: 2 ], period: 1 m }",
            &["a", "b"],
            true,
        ),
    ] {
        let topology = policy("", &format!("{DUMP}, {rest}")).topology();
        let [trigger] = &topology.triggers[..] else { panic!("{rest}") };
        assert_eq!([&trigger.policy, &trigger.name, &trigger.event], ["nightly", "t", "midnight"]);
        assert_eq!(trigger.has_unchecked_condition, has_unchecked_condition);
        let calls = calls(trigger.action.as_ref().unwrap(), 0);
        assert_eq!(calls.iter().map(|call| call.node.as_str()).collect::<Vec<_>>(), nodes);
        assert_eq!(calls[0].operation.inputs["level"].value, json("9"));
    }
}

#[test]
fn a_policy_that_breaks_a_constraint_is_invalid_but_still_runs() {
    let project = policy("level: 10", DUMP);
    project.assert_invalid("must be less than 10");
    let topology = project.topology_with(&Inputs::default());
    let action = topology.triggers[0].action.as_ref().unwrap();
    assert_eq!(calls(action, 0)[0].operation.inputs["level"].value, json("10"));
}

#[test]
fn mistakes_in_triggers() {
    policy("", "action: []").assert_invalid("has no `event`");
    policy("", "event: e, action: [], condition: [ used: 2 ]").assert_invalid("must be a size");
    policy("", "event: e").assert_invalid("has no `action`");
    policy("", "event: e, action: [ call_operation: backup.load ]")
        .assert_invalid("no operation `backup.load`");
    policy("", "event: e, action: [], target_filter: { node: c }")
        .assert_invalid("unknown node or node type");
}
