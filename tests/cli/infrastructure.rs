//! Networks, ports, volumes, keys and firewalls, written once for the clouds with servers.

use crate::clouds::Cloud;
use crate::support::{NOTHING, Project, repository};

/// The address from which the lab's hosts see this machine.
const THIS_MACHINE: &str = "198.18.0.1";

/// Each source is `anywhere`, `here`, or the Compute whose group is admitted.
pub const TIER_RULES: [&str; 6] = [
    "database_server 22 here",
    "database_server 7000 web_server",
    "front_server 22 here",
    "front_server 8080 anywhere",
    "web_server 22 here",
    "web_server 8000 front_server",
];

impl Cloud {
    /// `rules` lists what the cloud admits, in the form of [`TIER_RULES`] but with CIDRs.
    pub fn runs_the_three_tier_example(&self, rules: fn() -> String) {
        let (cloud, project) = ((self.reserve)(), Project::new());
        let template = repository("examples/three-tier/template.yaml");
        let options = format!("-t '{}' -p {} -c test", template.display(), self.provider);
        project.run(&format!("deploy {options} -i web_servers=1 --ssh-from {THIS_MACHINE}"));
        let url = project.run("outputs -c test url").stdout;
        project.shell(&format!("curl --silent --fail {url}")).says(&["Visit 1, served by"]);
        let rules =
            rules().replace("0.0.0.0/0", "anywhere").replace(&format!("{THIS_MACHINE}/32"), "here");
        assert_eq!(Vec::from_iter(rules.lines()), TIER_RULES);
        project.assert_up_to_date();
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
    }

    /// `describe` gives a server's flavor, label, user data, and its volume's id and size.
    pub fn a_volume_and_a_port_outlive_their_server(
        &self,
        flavors: [&str; 2],
        describe: fn(&str) -> String,
    ) {
        let (cloud, project) = ((self.reserve)(), Project::new());
        project.shell("ssh-keygen -q -t ed25519 -N '' -C colleague -f colleague");
        let key = project.read("colleague.pub");
        // The clouds' tests run side by side, and all their servers are in the lab's one network.
        let net = format!("10.43.{}", self.provider.bytes().fold(0, u8::wrapping_add));
        project.topology(&format!(
            "
            node_templates:
              inside: {{type: tosca.nodes.network.Network, properties: {{cidr: {net}.0/24}}}}
              plug:
                type: tosca.nodes.network.Port
                properties: {{ip_address: {net}.77}}
                requirements: [link: inside, binding: box]
              data: {{type: BlockStorage, properties: {{size: 2 GiB}}}}
              box:
                type: Compute
                properties:
                  flavor: {}
                  labels: {{team: red}}
                  user_data: '{{{{ not jinja }}}}'
                  authorized_keys: ['{}']
                capabilities:
                  os: {{properties: {{distribution: debian}}}}
                  endpoint: {{properties: {{port: 22, ip_address: 0.0.0.0/0}}}}
                requirements:
                  - local_storage: {{node: data, relationship: {{type: AttachesTo, properties: {{location: /data}}}}}}",
            flavors[0],
            key.trim()
        ));
        let id = |node| project.status("", node, 1)["id"].as_str().unwrap().to_owned();
        let keys = || project.run("ssh -c test box -- cat .ssh/authorized_keys").stdout;
        self.deploy(&project, "");
        let (server, volume) = (id("box"), id("data"));
        assert_eq!(describe(&server), format!("{} red {{{{ not jinja }}}} {volume} 2", flavors[0]));
        assert!(keys().contains(&key));

        project.edit("template.yaml", &format!("['{}']", key.trim()), "[]");
        project.edit("template.yaml", "team: red", "team: blue");
        project.edit("template.yaml", "2 GiB", "3 GiB");
        project.deploy("");
        assert_eq!(
            describe(&server),
            format!("{} blue {{{{ not jinja }}}} {volume} 3", flavors[0])
        );
        assert!(!keys().contains(key.trim()));

        project.edit("template.yaml", flavors[0], flavors[1]);
        project.deploy("--yes");
        assert_ne!(id("box"), server);
        assert_eq!(
            describe(&id("box")),
            format!("{} blue {{{{ not jinja }}}} {volume} 3", flavors[1])
        );
        assert_eq!(project.status("", "box", 1)["address"], format!("{net}.77"));
        project.assert_up_to_date();

        project.edit("template.yaml", "3 GiB", "1 GiB");
        project.exits(2, "plan -c test").says(&["template.yaml:", "has 3 GiB, and cannot shrink"]);
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
    }
}

/// None of these needs a cloud to be asked.
#[test]
fn what_a_cloud_cannot_honour_is_named() {
    let project = Project::new();
    let network =
        |properties| format!("type: tosca.nodes.network.Network, properties: {properties}");
    let compute = |property| format!("type: Compute, properties: {{image: any, {property}}}");
    let bucket = |property| format!("type: ObjectStorage, properties: {{name: abc, {property}}}");
    for (provider, node, message) in [
        ("openstack", network("{}"), "needs a `cidr` to be made"),
        ("openstack", network("{cidr: 10.0.0.1/24}"), "`cidr` must be a network"),
        ("openstack", network("{cidr: 10.0.0.0/24, gateway_ip: 10.1.0.1}"), "within `cidr`"),
        ("openstack", network("{network_name: old, routed: true}"), "a network that exists"),
        ("openstack", compute("authorized_keys: [id_rsa.pub]"), "a line of an `authorized_keys`"),
        ("openstack", "type: ObjectStorage, properties: {name: abc}".into(), "cannot make"),
        ("amazon", network("{cidr: 10.0.0.0/8}"), "from /16 to /28"),
        ("amazon", compute("anti_affinity: true"), "cannot honour `anti_affinity`"),
        ("amazon", compute("labels: {clouni: mine}"), "`clouni` is reserved"),
        ("amazon", "type: tosca.nodes.network.Trunk".into(), "cannot make a trunk"),
        ("azure", network("{cidr: 10.0.0.0/30}"), "from /8 to /29"),
        ("azure", compute("flavor: Standard_B1s"), "`publisher:offer:sku:version`"),
        ("azure", compute("availability_zone: eastus-1"), "`1`, `2` or `3`"),
        ("azure", "type: ObjectStorage, properties: {name: abc}".into(), "cannot make"),
        ("amazon", bucket("location: EU"), "cannot honour `location`"),
        ("gcp", bucket("storage_class: warm"), "`storage_class` must be `standard`"),
        ("gcp", network("{cidr: 10.0.0.0/30}"), "from /4 to /29"),
        ("gcp", compute("labels: {team: Red}"), "does not take the label `team`"),
        ("gcp", compute("meta: a=b"), "cannot honour `meta`"),
        ("hosts", compute("flavor: big"), "cannot honour `flavor`"),
    ] {
        project.topology(&format!("node_templates:\n  it: {{{node}}}"));
        let line = format!("plan -t template.yaml -c test -p {provider}");
        project.exits(2, &line).says(&["template.yaml:", "node `it`", message]);
    }
}
