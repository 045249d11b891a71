//! Operations, and the nodes that no cloud makes. Their types are flattened, so that the result
//! imports nothing.

use std::collections::BTreeSet;

use super::{Writer, Written, map, scalable, sections};
use crate::address::NodeName;
use crate::provider::expr::text;
use crate::provider::typed::GROUPS;
use crate::resource::Deployment;
use crate::topology::{File, Lineage, Node, Operation, OperationHost, Relationship};
use crate::tosca::types::Members;
use crate::value::{AttributeRef, Map, Value};

/// What a node template gives, and what its type has to declare.
#[derive(Default)]
struct Values {
    given: Map,
    attributes: Map,
    properties: Map,
}

fn builtin_ancestor(lineage: &Lineage) -> Option<&str> {
    lineage.0.iter().map(String::as_str).find(|name| name.starts_with("tosca."))
}

/// Adds to a section of a type that other nodes may have declared already.
fn declare(types: &mut Map, name: &str, parent: &str, section: &str, members: Value) {
    let blank = || map([("derived_from", parent.into())]);
    let Value::Map(definition) = types.entry(name.into()).or_insert_with(blank) else { return };
    match (definition.get_mut(section), members) {
        (_, members) if sections([("", members.clone())]).is_empty() => {}
        (Some(Value::Map(old)), Value::Map(new)) => old.extend(new),
        (Some(Value::List(old)), Value::List(new)) => {
            let new: Vec<_> = new.into_iter().filter(|item| !old.contains(item)).collect();
            old.extend(new);
        }
        (_, members) => _ = definition.insert(section.into(), members),
    }
}

fn definition(is_sensitive: bool, required: Value) -> Value {
    let metadata = is_sensitive.then(|| map([("sensitive", Value::Bool(true))]));
    map([
        ("type", "any".into()),
        ("required", required),
        ("metadata", metadata.unwrap_or_default()),
    ])
}

/// The attributes that anything reads, or that an operation stores a result in.
pub fn attributes_used(deployment: &Deployment) -> BTreeSet<AttributeRef> {
    let mut used = BTreeSet::new();
    deployment.clone().exprs_mut(&mut |expr| used.extend(expr.attributes().into_iter().cloned()));
    let operations = deployment.nodes.values().flat_map(|node| node.all_operations());
    used.extend(operations.flat_map(|operation| operation.outputs.values().cloned()));
    used
}

impl<'a> Writer<'a> {
    pub(super) fn software_node(&mut self, node: &'a Node) -> Written {
        let parent = builtin_ancestor(&node.lineage).unwrap_or("tosca.nodes.Root");
        let mut properties = Map::new();
        for (name, field) in node.properties.iter().filter(|(_, field)| !field.is_builtin_default) {
            properties.insert(name.clone(), self.value(&field.value, &node.name)?);
        }
        let mut template = sections([
            ("type", node.lineage.0[0].as_str().into()),
            ("properties", Value::Map(properties)),
        ]);
        self.inherit(node, parent, &mut template, Vec::new(), &|_| false)?;
        Ok(Value::Map(template))
    }

    fn members(&self, type_name: &str) -> Option<&'a Members> {
        let types = &self.stage.template.types;
        // The template may not have called for the provider's types.
        let like = if type_name.ends_with(".Server") || type_name.ends_with(".Instance") {
            "Compute"
        } else {
            "Root"
        };
        types.members_of(type_name).or_else(|| types.members_of(&format!("tosca.nodes.{like}")))
    }

    /// Gives `template` the node's metadata, attributes, requirements and operations, and a type
    /// derived from `parent` that declares those which `parent` does not.
    pub(super) fn inherit(
        &mut self,
        node: &'a Node,
        parent: &str,
        template: &mut Map,
        mut requirements: Vec<Value>,
        is_skipped: &dyn Fn(&str) -> bool,
    ) -> Written<()> {
        let builtin = self.members(parent).expect("Root is built in");
        let is_software = self.is_software(node);
        let Values { given, attributes, properties } = self.inherited_values(node, builtin)?;
        let mut declared = Vec::new();
        for it in node.relationships.iter().filter(|it| !is_skipped(&it.requirement)) {
            let written = self.requirements(node, it, builtin, &mut declared)?;
            let new: Vec<_> = written.into_iter().filter(|it| !requirements.contains(it)).collect();
            requirements.extend(new);
        }
        let added = crate::provider::cloud::authorization(node, None, &mut Default::default());
        let operations =
            Vec::from_iter(node.operations.iter().chain(added.iter().filter(|_| !is_software)));
        let (interfaces, own_interfaces) = self.interfaces(&node.name, &operations)?;
        let capabilities = self.inherited_capabilities(node, builtin, template);
        let additions = sections([
            ("properties", Value::Map(properties)),
            ("attributes", Value::Map(attributes)),
            ("capabilities", Value::Map(capabilities)),
            ("requirements", Value::List(declared)),
            ("interfaces", own_interfaces),
        ]);
        let keeps_name = is_software && node.lineage.0[0] != parent;
        if keeps_name || !additions.is_empty() {
            let name = if keeps_name {
                node.lineage.0[0].clone()
            } else {
                format!("clouni.nodes.{}", self.heirs[&node.name])
            };
            declare(&mut self.node_types, &name, parent, "", Value::Null);
            additions.into_iter().for_each(|(section, members)| {
                declare(&mut self.node_types, &name, parent, &section, members)
            });
            template.insert("type".into(), name.into());
        }
        let artifacts = node
            .artifacts
            .iter()
            .zip(1..)
            .map(|(file, number)| (format!("file{number}"), self.file(file, true)));
        template.extend(sections([
            ("attributes", Value::Map(given)),
            ("metadata", Value::Map(self.metadata(node))),
            ("requirements", Value::List(requirements)),
            ("artifacts", Value::Map(artifacts.collect())),
            ("interfaces", interfaces),
        ]));
        Ok(())
    }

    fn is_software(&self, node: &Node) -> bool {
        self.stage.deployment.nodes[&node.name].resources.is_empty()
    }

    fn inherited_values(&mut self, node: &Node, builtin: &Members) -> Written<Values> {
        let is_software = self.is_software(node);

        let Values { mut given, mut attributes, mut properties } = Values::default();
        for (name, attribute) in &node.attributes {
            let read = AttributeRef { node: node.name.clone(), name: name.clone() };
            let is_property = builtin.properties.contains_key(&**name);
            let is_own = !is_property && !builtin.attributes.contains_key(&**name);
            if is_software && node.properties.contains_key(name) {
                properties.extend(
                    (!is_property).then(|| {
                        (name.clone(), definition(attribute.sensitive, Value::Bool(false)))
                    }),
                );
                continue;
            }
            let is_wanted = self.attributes_used.contains(&read)
                || (is_software && name != "tosca_name" && !name.contains('.'));
            if !is_wanted
                || !self.keeps(&read)
                || (!is_software && name.ends_with("_address") && !is_own)
            {
                continue;
            }
            let is_new = is_own && (is_software || !["id", "name"].contains(&&**name));
            attributes.extend(
                is_new.then(|| (self.key(&read), definition(attribute.sensitive, Value::Null))),
            );
            let is_settable = is_own || builtin.attributes.contains_key(&**name);
            if let Some(field) =
                attribute.given.as_ref().filter(|_| is_settable && (is_software || is_own))
            {
                given.insert(self.key(&read), self.value(&field.value, &node.name)?);
            }
        }
        Ok(Values { given, attributes, properties })
    }

    /// Gives `template` its count, and returns the capabilities that its type has to declare.
    fn inherited_capabilities(&self, node: &Node, builtin: &Members, template: &mut Map) -> Map {
        let deployment = self.stage.deployment;
        let count = deployment.keys(&node.name).count();
        let is_scaled =
            self.is_software(node) && deployment.nodes[&node.name].host.is_none() && count != 1;
        let mut capabilities = Map::new();
        if is_scaled {
            template.insert("capabilities".into(), scalable(count));
            capabilities.extend(
                (!builtin.capabilities.contains_key("scalable"))
                    .then(|| ("scalable".into(), "tosca.capabilities.Scalable".into())),
            );
        }
        let is_host =
            deployment.nodes.values().any(|other| other.host.as_ref() == Some(&node.name));
        capabilities.extend(
            (is_host && !builtin.capabilities.contains_key("host"))
                .then(|| ("host".into(), "tosca.capabilities.Compute".into())),
        );

        capabilities
    }

    fn metadata(&self, node: &Node) -> Map {
        let kept = node.metadata.iter().filter(|(key, _)| *key != "renamed_from");
        let mut metadata: Map = kept
            .filter_map(|(key, field)| Some((key.clone(), text(&field.value)?.into())))
            .collect();
        let deployment = self.stage.deployment;
        // `group_vars`, and artifacts, know the hosts by the names in the first template.
        if deployment.is_machine(&deployment.nodes[&node.name].base)
            && self.heirs[&node.name] != node.name.as_str()
        {
            metadata.entry(GROUPS.into()).or_insert(node.name.as_str().into());
        }
        let machine =
            deployment.nodes[&node.name].instances.first().and_then(|first| first.machine.as_ref());
        if let Some(jump) = machine.and_then(|machine| machine.jump.as_ref()) {
            metadata.insert("jump".into(), self.heirs[jump].as_str().into());
        }
        if let Some(user) = machine.and_then(|machine| machine.user.as_deref()) {
            metadata.insert("ssh_user".into(), user.into());
        }
        metadata
    }

    /// To depend on a node is to depend on all that was made from it, which a server's end implies.
    fn requirements(
        &mut self,
        node: &Node,
        it: &Relationship,
        builtin: &Members,
        declared: &mut Vec<Value>,
    ) -> Written<Vec<Value>> {
        let Some(heir) = self.heirs.get(&it.target).cloned() else { return Ok(Vec::new()) };
        let is_hosting = node.host.as_ref() == Some(&it.target)
            && (it.lineage.is("tosca.relationships.HostedOn") || it.requirement == "host");
        let name =
            if is_hosting || !it.operations.is_empty() { &it.requirement } else { "dependency" };
        let kind = if is_hosting {
            "tosca.relationships.HostedOn"
        } else {
            "tosca.relationships.DependsOn"
        };
        if !builtin.requirements.contains_key(name) {
            let any = Value::List(vec![Value::Integer(0), "UNBOUNDED".into()]);
            let capability =
                if is_hosting { "tosca.capabilities.Container" } else { "tosca.capabilities.Node" };
            let definition = map([(
                name,
                map([
                    ("capability", capability.into()),
                    ("relationship", kind.into()),
                    ("occurrences", any),
                ]),
            )]);
            declared.extend((!declared.contains(&definition)).then_some(definition));
        }
        let (interfaces, own_interfaces) =
            self.interfaces(&node.name, &Vec::from_iter(&it.operations))?;
        let results = it.operations.iter().flat_map(|operation| operation.implicit_outputs.keys());
        let results = results.filter(|name| {
            !["tosca_id", "tosca_name", "state", "credential"].contains(&name.as_str())
        });
        let results = Value::Map(
            results.map(|name| (name.clone(), definition(false, Value::Null))).collect(),
        );
        let mut kind = kind.to_owned();
        let additions = sections([("attributes", results), ("interfaces", own_interfaces)]);
        if !additions.is_empty() {
            let parent = std::mem::replace(
                &mut kind,
                format!("clouni.relationships.{}_{name}", self.heirs[&node.name]),
            );
            additions.into_iter().for_each(|(section, members)| {
                declare(&mut self.relationship_types, &kind, &parent, &section, members)
            });
        }
        let target = match it.operations.is_empty() {
            true => heir.as_str().into(),
            false => map([
                ("node", heir.as_str().into()),
                ("relationship", map([("type", kind.into()), ("interfaces", interfaces)])),
            ]),
        };
        let parts = self
            .families
            .iter()
            .filter(|((of, _), family)| **of == it.target && family.name != heir);
        let parts = parts.filter(|_| !self.stage.deployment.is_machine(&it.target));
        let parts = parts.map(|(_, family)| map([("dependency", family.name.as_str().into())]));
        Ok([map([(name, target)])].into_iter().chain(parts).collect())
    }

    /// The interfaces of a template, and those that its type has to declare.
    fn interfaces(
        &mut self,
        owner: &NodeName,
        operations: &[&Operation],
    ) -> Written<(Value, Value)> {
        let (mut assigned, mut declared) = (Map::new(), Map::new());
        for operation in operations {
            let written = self.operation(owner, operation)?;
            let add = |into: &mut Map, blank: Value, value: Value| {
                let Value::Map(interface) =
                    into.entry(operation.interface.clone()).or_insert(blank)
                else {
                    return;
                };
                if let Value::Map(all) = interface.entry("operations".into()).or_insert(map([])) {
                    all.insert(operation.name.clone(), value);
                }
            };
            add(&mut assigned, map([]), written);
            if !["Standard", "Configure"].contains(&&*operation.interface) {
                add(&mut declared, map([("type", "tosca.interfaces.Root".into())]), map([]));
            }
        }
        Ok((Value::Map(assigned), Value::Map(declared)))
    }

    fn operation(&mut self, owner: &NodeName, operation: &Operation) -> Written {
        let mut inputs = Map::new();
        for (name, field) in &operation.inputs {
            inputs.insert(name.clone(), self.value(&field.value, owner)?);
        }
        let mut outputs = Map::new();
        for (name, stored) in &operation.outputs {
            let Some(heir) = self.heirs.get(&stored.node) else { continue };
            outputs.insert(
                name.clone(),
                Value::List(vec![heir.as_str().into(), self.key(stored).into()]),
            );
        }
        let host = match &operation.host {
            Some(OperationHost::Node(node)) => {
                self.heirs.get(node).map_or("ORCHESTRATOR", String::as_str).into()
            }
            Some(OperationHost::Orchestrator) => "ORCHESTRATOR".into(),
            None => Value::Null,
        };
        let details = sections([
            (
                "dependencies",
                Value::List(
                    operation.dependencies.iter().map(|file| self.file(file, false)).collect(),
                ),
            ),
            (
                "timeout",
                operation
                    .timeout
                    .map_or_default(|timeout| Value::Integer(timeout.as_secs() as i64)),
            ),
            ("operation_host", host),
        ]);
        let mut primaries: Vec<_> =
            operation.primaries.iter().map(|file| self.file(file, false)).collect();
        let implementation = match primaries.len() {
            1 if details.is_empty() && primaries[0].as_str().is_some() => primaries.remove(0),
            1 => Value::Map(
                [("primary".into(), primaries.remove(0))].into_iter().chain(details).collect(),
            ),
            _ => Value::List(primaries),
        };
        Ok(map([
            ("implementation", implementation),
            ("inputs", Value::Map(inputs)),
            ("outputs", Value::Map(outputs)),
        ]))
    }

    /// Its name stays if the result is saved where that finds it, and if it is no file of the user's.
    fn file(&self, file: &File, needs_type: bool) -> Value {
        let root = &self.stage.deployment.project.root;
        let places =
            [file.folder.clone(), root.join("artifacts"), root.clone(), root.join("roles")];
        let found = places.iter().map(|folder| folder.join(&file.name)).find(|path| path.exists());
        let stays = self.stage.folder == Some(root) && file.folder == *root;
        let name = match found.filter(|_| !stays) {
            Some(path) => self
                .stage
                .folder
                .and_then(|folder| path.strip_prefix(folder).ok())
                .unwrap_or(&path)
                .display()
                .to_string(),
            None => file.name.clone(),
        };
        let checksum = |part: fn(&crate::topology::Checksum) -> &String| {
            file.checksum.as_ref().map(|sum| part(sum).as_str().into())
        };
        let details = sections([
            ("deploy_path", file.deploy_path.as_deref().map_or_default(Value::from)),
            ("checksum", checksum(|sum| &sum.digest).unwrap_or_default()),
            ("checksum_algorithm", checksum(|sum| &sum.algorithm).unwrap_or_default()),
        ]);
        if details.is_empty() && !needs_type {
            return name.into();
        }
        Value::Map(
            sections([("type", "tosca.artifacts.File".into()), ("file", name.into())])
                .into_iter()
                .chain(details)
                .collect(),
        )
    }
}
