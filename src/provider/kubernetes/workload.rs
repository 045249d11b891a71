//! A Compute or a Container.Application as a Deployment, and its endpoints as a Service.

use std::net::IpAddr;

use serde_json::json;

use super::manifest::{Manifest, dns_name, quantity};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::opened;
use crate::provider::fields::{Reader, error, warning};
use crate::provider::nodes::{instance_count, is_compute};
use crate::resource::Exprs;
use crate::topology::{Node, Topology};
use crate::tosca::units;
use crate::value::{Expr, Value};

pub const APPLICATION: &str = "tosca.nodes.Container.Application";
const PROVIDER: &str = "kubernetes";
const LONGEST_LABEL: usize = 63;

struct Port {
    number: u16,
    protocol: &'static str,
    name: Option<String>,
}

/// The Deployment, and then the Service if there is one.
pub fn read(
    node: &Node,
    topology: &Topology,
    origin: &str,
    prefix: &str,
    diagnostics: &mut Diagnostics,
) -> Vec<Manifest> {
    let given = Reader::new(node, &node.properties, diagnostics).text("tosca_name");
    let given = given.map(|name| name.value).filter(|name| name != node.name.as_str());
    let name = dns_name(&format!("{prefix}{}", given.as_deref().unwrap_or(origin)));
    if !name.starts_with(char::is_alphabetic)
        || name.ends_with('-')
        || name.len() + "-container".len() > LONGEST_LABEL
    {
        let bad =
            error(&node.name, &node.span, &format!("`{name}` cannot name its objects"), "here");
        diagnostics.push(bad.help(
            "start with a letter, end with a letter or a digit, and use at most 53 characters",
        ));
    }
    // An application takes the size and number of its runtime, unless it has its own.
    let runtime =
        node.host.as_ref().filter(|_| !is_compute(node)).map(|host| &topology.nodes[host]);
    let giver = |capability| {
        runtime.filter(|_| !node.capabilities.contains_key(capability)).unwrap_or(node)
    };
    let ports = ports(node, diagnostics);
    let mut container = container(node, &name, &ports, diagnostics);
    limit(giver("host"), &mut container, diagnostics);

    let labels = json!({"app": name});
    let mut deployment = Manifest::new(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": format!("{name}-deployment"), "labels": labels},
        "spec": {
            "replicas": instance_count(giver("scalable"), true, diagnostics),
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}},
        },
    }));
    deployment.set("spec.template.spec.containers", Expr::List(vec![container.0]));
    let service = service(node, &name, &ports, diagnostics);
    if is_compute(node) {
        annotate(node, &mut deployment, diagnostics);
    }
    [deployment].into_iter().chain(service).collect()
}

fn container(node: &Node, name: &str, ports: &[Port], diagnostics: &mut Diagnostics) -> Manifest {
    let mut container = Manifest::new(json!({"name": format!("{name}-container")}));
    if is_compute(node) {
        container.set("image", os_image(node, diagnostics));
        // The shell that an operating system's image starts would otherwise exit at once.
        container.set("stdin", Value::Bool(true));
    } else {
        application(node, &mut container, diagnostics);
    }
    if !ports.is_empty() {
        let port = |port: &Port| {
            let mut entry =
                Manifest::new(json!({"containerPort": port.number, "protocol": port.protocol}));
            port.name.iter().for_each(|name| entry.set("name", name.as_str()));
            entry.0
        };
        container.set("ports", Expr::List(ports.iter().map(port).collect()));
    }
    container
}

fn os_image(node: &Node, diagnostics: &mut Diagnostics) -> String {
    let mut reader = Reader::capability(node, "os", diagnostics);
    reader.refuse(&["architecture"], PROVIDER, "the cluster's nodes decide it");
    let words = ["type", "distribution", "version"].map(|name| reader.text(name));
    let [family, distribution, version] = words.map(|word| word.map(|word| word.value));
    let family = family.filter(|family| !family.eq_ignore_ascii_case("linux"));
    let (repository, tag) = match family {
        Some(family) => (Some(family), version.or(distribution)),
        None => (distribution, version),
    };
    if repository.is_none() {
        let unsaid =
            error(&node.name, &node.span, "nothing says which image to run", "its `os` names none");
        diagnostics.push(
            unsaid.help("add `capabilities: {os: {properties: {type: ubuntu, version: 24.04}}}`"),
        );
    }
    format!(
        "{}:{}",
        repository.unwrap_or_default().to_lowercase(),
        tag.as_deref().unwrap_or("latest")
    )
}

fn application(node: &Node, container: &mut Manifest, diagnostics: &mut Diagnostics) {
    let property = |name: &str| node.properties.get(name).map(|field| opened(field.value.clone()));
    match (property("image"), &node.artifacts[..]) {
        (Some(image), _) => container.set("image", image),
        (None, [artifact]) => container.set("image", artifact.name.as_str()),
        (None, _) => diagnostics.push(
            error(&node.name, &node.span, "nothing says which image to run", "here")
                .help("give it one artifact whose `file` is the image, or the property `image` of `kubernetes.nodes.Application`"),
        ),
    }
    // Kubernetes takes only text here, and a template's port is a number.
    let text = |value: Expr| Expr::Join {
        list: Expr::List(vec![value]).into(),
        delimiter: Box::new("".into()),
    };
    for name in ["command", "args"] {
        match property(name) {
            Some(Expr::List(words)) => {
                container.set(name, Expr::List(words.into_iter().map(text).collect()))
            }
            Some(whole) => container.set(name, whole),
            None => {}
        }
    }
    let variable = |(name, value): (String, Expr)| {
        let value = match value {
            Expr::Map(_) => ("valueFrom".into(), value),
            _ => ("value".into(), text(value)),
        };
        Expr::Map(Exprs::from([("name".into(), name.into()), value]))
    };
    match property("env") {
        Some(Expr::Map(variables)) => {
            container.set("env", Expr::List(variables.into_iter().map(variable).collect()))
        }
        Some(_) => diagnostics.push(error(
            &node.name,
            &node.properties["env"].span,
            "`env` must be a map whose keys are known before the deploy",
            "here",
        )),
        None => {}
    }
}

fn limit(node: &Node, container: &mut Manifest, diagnostics: &mut Diagnostics) {
    let mut reader = Reader::capability(node, "host", diagnostics);
    reader.refuse(&["cpu_frequency", "disk_size"], PROVIDER, "a container has no such limit");
    if let Some(memory) = reader.parsed("mem_size", "a size", units::bytes) {
        container.set("resources.limits.memory", quantity(memory.value));
    }
    if let Some(cpus) = reader.text("num_cpus") {
        container.set("resources.limits.cpu", cpus.value);
    }
}

fn ports(node: &Node, diagnostics: &mut Diagnostics) -> Vec<Port> {
    let endpoints =
        node.capabilities.iter().filter(|(_, c)| c.lineage.is("tosca.capabilities.Endpoint"));
    let mut ports = Vec::new();
    for (capability, _) in endpoints {
        let mut reader = Reader::capability(node, capability, diagnostics);
        reader.refuse(
            &["secure", "url_path", "network_name", "initiator", "ports"],
            PROVIDER,
            "a Service is made from `port`, `protocol` and `port_name`",
        );
        let sources = reader.text("ip_address");
        if let Some(sources) = sources.filter(|it| !["0.0.0.0", "0.0.0.0/0"].contains(&&*it.value))
        {
            let open = warning(node, "a Service admits any address");
            reader.diagnostics.push(
                open.label(&sources.span, "not enforced")
                    .help("add a NetworkPolicy as a `kubernetes.nodes.Manifest`"),
            );
        }
        let protocol = reader.parsed(
            "protocol",
            "`tcp`, `udp`, `sctp`, `http` or `https`",
            |text| match &*text.to_lowercase() {
                "tcp" | "http" | "https" => Some("TCP"),
                "udp" => Some("UDP"),
                "sctp" => Some("SCTP"),
                _ => None,
            },
        );
        let name = reader.text("port_name").map(|name| dns_name(&name.value));
        let number = reader.parsed("port", "a port", |text| text.parse().ok());
        let protocol = protocol.map_or("TCP", |protocol| protocol.value);
        ports.extend(number.map(|number| Port { number: number.value, protocol, name }));
    }
    ports
}

fn service(
    node: &Node,
    name: &str,
    ports: &[Port],
    diagnostics: &mut Diagnostics,
) -> Option<Manifest> {
    let port = |port: &Port| {
        let numbered = format!("{}-{}", port.protocol.to_lowercase(), port.number);
        json!({
            "name": port.name.as_ref().unwrap_or(&numbered),
            "port": port.number,
            "protocol": port.protocol,
            "targetPort": port.name.as_ref().map_or(json!(port.number), |name| json!(name)),
        })
    };
    let mut service = Manifest::new(json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": format!("{name}-service"), "labels": {"app": name}},
        "spec": {"selector": {"app": name}, "ports": Vec::from_iter(ports.iter().map(port))},
    }));
    let mut reader = Reader::new(node, &node.properties, diagnostics);
    for property in ["private_address", "public_address"].into_iter().filter(|_| is_compute(node)) {
        let Some(address) =
            reader.parsed(property, "an IP address", |text| text.parse::<IpAddr>().ok())
        else {
            continue;
        };
        if ports.is_empty() {
            reader.reject(
                &address.span,
                "only a Service has an address, and that needs an endpoint's `port`",
                "cannot be honoured",
            );
        }
        match property {
            "private_address" => service.set("spec.clusterIP", address.value.to_string()),
            _ => service.set("spec.externalIPs", json!([address.value])),
        }
    }
    (!ports.is_empty()).then_some(service)
}

fn annotate(node: &Node, deployment: &mut Manifest, diagnostics: &mut Diagnostics) {
    let mut reader = Reader::new(node, &node.properties, diagnostics);
    reader.refuse(&["networks", "ports"], PROVIDER, "every pod is on the cluster's one network");
    reader.refuse(&crate::provider::cloud::SERVER_PROPERTIES, PROVIDER, "it is for servers");
    if let Some(meta) = reader.scalar("meta") {
        deployment.set("metadata.annotations.meta", meta);
    }
}
