//! Day two on a cloud with servers, written once. Each cloud's tests run it on their [`Cloud`].

use serde_json::json;

use crate::support::lab::Reservation;
use crate::support::{NOTHING, Project, Ran, sorted};

pub struct Cloud {
    pub provider: &'static str,
    pub reserve: fn() -> Reservation,
    /// What `lab leftovers` calls a server.
    pub server_kind: &'static str,
    /// The role of the resource that is a server.
    pub server_role: &'static str,
    /// Properties of a Compute that give it a network and a new public address, in flow style.
    pub networking: &'static str,
    /// Each of these changes the cloud behind clouni's back, given the id of a server.
    pub delete_server: fn(&str),
    pub detach_address: fn(&str),
    pub remove_rule: fn(&str),
    /// Variables under which the cloud does not answer.
    pub outage: fn(&Project) -> Vec<(&'static str, String)>,
}

impl Cloud {
    /// Servers `web` with the software `site`, and `balancer`, which reads all their addresses.
    pub fn project(&self) -> Project {
        let project = Project::new();
        project.write(
            "site.yml",
            "- copy: {content: '{{ me }}', dest: /etc/site}\n- include_tasks: note.yml",
        );
        project.topology(&format!(
            "
            inputs:
              count: {{type: integer, default: 1}}
              memory: {{type: scalar-unit.size, default: 1 GiB}}
            node_templates:
              web:
                type: Compute
                properties: {}
                capabilities:
                  host: {{properties: {{mem_size: {{get_input: memory}}}}}}
                  os: {{properties: {{distribution: ubuntu, version: '22.04'}}}}
                  endpoint: {{properties: {{port: 22, ip_address: 0.0.0.0/0}}}}
                  scalable: {{properties: {{max_instances: 3, default_instances: {{get_input: count}}}}}}
              site:
                type: Brief
                metadata: {{become: true, rerun: changed}}
                requirements: [host: web]
                interfaces:
                  Standard:
                    inputs: {{label: {{get_attribute: [SELF, tosca_id]}}}}
                    operations:
                      create: {{implementation: site.yml, inputs: {{me: {{get_attribute: [HOST, public_address]}}}}}}
              balancer:
                type: Noted
                properties: {{setting: {{join: [{{get_attribute: [web, ALL, public_address]}}, ',']}}}}
                requirements: [dependency: site]
            outputs:
              addresses: {{value: {{get_attribute: [web, ALL, public_address]}}}}
              balanced: {{value: {{get_attribute: [balancer, result]}}}}",
            self.networking
        ));
        project
    }

    pub fn deploy(&self, project: &Project, options: &str) -> Vec<String> {
        project.deploy(&format!("-p {} {options}", self.provider))
    }

    /// Logs in to each server, to see that it has its own address where the software put it.
    pub fn assert_software_runs(&self, project: &Project, count: usize) {
        let outputs = project.run("outputs -c test --json").json();
        let addresses: Vec<_> =
            outputs["addresses"].as_array().unwrap().iter().map(|a| a.as_str().unwrap()).collect();
        let found = (1..=count).map(|number| {
            project.run(&format!("ssh -c test 'web[{number}]' -- cat /etc/site")).stdout
        });
        assert_eq!(Vec::from_iter(found), addresses);
        assert_eq!(outputs["balanced"], addresses.join(","));
    }

    pub fn scales_replaces_and_repairs(&self) {
        let (cloud, project) = ((self.reserve)(), self.project());
        let server = |number| project.status("", "web", number);
        let restart = |journal: &[String]| {
            journal.iter().filter(|line| line.starts_with("balancer")).count() == 3
        };
        let sites = |journal: &[String]| {
            sorted(journal.iter().filter(|line| line.starts_with("site")).cloned().collect())
        };
        self.deploy(&project, "");
        let first = server(1);

        let journal = self.deploy(&project, "-i count=3");
        assert!(
            restart(&journal) && sites(&journal) == ["site_1 create", "site_2 create"],
            "{journal:?}"
        );
        self.assert_software_runs(&project, 3);
        let second = server(2);

        project.exits(4, "deploy -c test -i count=2");
        let journal = self.deploy(&project, "-i count=2 --yes");
        assert!(restart(&journal) && sites(&journal) == ["site_2 delete"], "{journal:?}");
        assert_eq!([server(1), server(2)], [first.clone(), second.clone()]);
        assert_eq!(cloud.count(self.server_kind), 2);

        let mut unanswered = project.command("deploy -c test");
        Ran::of(unanswered.envs((self.outage)(&project)).output().unwrap())
            .with_status(1)
            .says(&["cannot get the"]);
        let id = |server: &serde_json::Value| server["id"].as_str().unwrap().to_owned();
        (self.remove_rule)(&id(&first));
        (self.detach_address)(&id(&first));
        (self.delete_server)(&id(&second));
        let seen =
            project.exits(3, "status -c test --check --exit-code --ssh-timeout 0 --json").json();
        assert_eq!(
            [&seen["nodes"][0]["synced"], &seen["nodes"][1]["state"]],
            [&json!(false), &json!("gone")]
        );
        project.run("reconcile -c test");
        assert_eq!(project.journal(), ["site_1 create"]);
        assert_eq!(server(1), first);
        self.assert_software_runs(&project, 2);
        project.assert_up_to_date();

        let journal = self.deploy(&project, "-i count=1 -i 'memory=4 GiB' --yes");
        assert_eq!(sites(&journal), ["site_0 create", "site_0 delete", "site_1 delete"]);
        assert!(server(1)["id"] != first["id"] && server(1)["address"] == first["address"]);
        self.assert_software_runs(&project, 1);
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
    }

    pub fn touches_only_what_is_its_own(&self) {
        let (cloud, project) = ((self.reserve)(), self.project());
        project.edit("template.yaml", "[dependency: site]", "[]");
        project.edit("template.yaml", "[host: web]", "[]");
        project.edit(
            "template.yaml",
            "{implementation: site.yml, inputs: {me: {get_attribute: [HOST, public_address]}}}",
            "note.yml",
        );
        project.edit("template.yaml", "become: true, ", "");
        let other = format!("deploy -t template.yaml -c other -p {}", self.provider);
        self.deploy(&project, "");
        let made = cloud.leftovers();
        project.exits(4, &other).says(&["is not this cluster's", "clouni import", "--name-prefix"]);
        assert_eq!(cloud.leftovers(), made);

        let server = format!("web[1].{}", self.server_role);
        let id = project.status("", "web", 1)["id"].as_str().unwrap().to_owned();
        project.run("forget -c test 'web[1]'");
        project.exits(4, "plan -c test").says(&[&format!("clouni import '{server}' {id}")]);
        project.run(&format!("import -c test 'web[1]' {id}"));
        assert!(!project.changes("").iter().any(|change| change.contains('.')));

        project.run(&format!("{other} --name-prefix other-"));
        assert_eq!(cloud.count(self.server_kind), 2);
        project.run("delete -c other");
        assert_eq!(cloud.leftovers(), made);
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
    }

    /// Kills a deploy as each of these steps ends, and a delete as it starts on a server.
    pub fn loses_nothing_when_killed(&self, steps: &[&str]) {
        let mut sample = Vec::from_iter(steps.iter().map(|step| format!("finished {step}")));
        sample.push(format!("started delete {}", self.server_role));
        let sample = Vec::from_iter(sample.iter().map(String::as_str));
        crate::kills::cloud_life(self, |life| life.kill_at_boundaries(&sample));
    }
}
