//! The `topology_template` section (TOSCA 1.3, 3.9).

use super::Reader;
use super::property::Role;
use crate::tosca::service::Service;
use crate::yaml::Node;

const KEYS: [&str; 9] = [
    "description",
    "inputs",
    "node_templates",
    "relationship_templates",
    "groups",
    "policies",
    "outputs",
    "substitution_mappings",
    "workflows",
];

impl Reader<'_> {
    pub(super) fn service(&mut self, node: &Node) -> Service {
        let fields = self.fields(node, "`topology_template`", &KEYS);
        let mut service = Service::default();
        let owner = "the template";
        self.definitions(fields.get("inputs"), &mut service.inputs, Role::Input, false, owner);
        self.definitions(fields.get("outputs"), &mut service.outputs, Role::Output, false, owner);
        for (name, output) in service.outputs.iter().filter(|(_, output)| output.value.is_none()) {
            let message = format!("output `{name}` has no `value`");
            self.report.error(&output.span, message, "`value` is missing");
        }
        service.relationship_templates =
            self.relationship_templates(fields.get("relationship_templates"));
        service.nodes =
            self.node_templates(fields.get("node_templates"), &service.relationship_templates);
        service.groups = self.groups(fields.get("groups"), &service);
        service.policies = self.policies(fields.get("policies"), &service);
        service.workflows = self.workflows(fields.get("workflows"), &service);
        let mappings = fields.get("substitution_mappings");
        service.substitution = mappings.and_then(|node| self.substitution(node, &service));
        service
    }
}
