//! Sending the provider template to Python Clouni's database API, which clouni never reads back.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value as Json;
use ureq::http::{Response, uri::Authority};
use ureq::unversioned::multipart::{Form, Part};
use ureq::{Agent, Body};

use crate::address::ClusterName;
use crate::ansible::template_text;
use crate::cli::{Console, Error, Result};
use crate::value::Value;

/// The entry of the database that holds the definitions of types.
const DEFINITIONS: &str = "TOSCA_DEFINITIONS_1";
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Database(Authority);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Http(#[from] ureq::Error),
    #[error("its answer is not JSON: {0}")]
    Garbled(#[from] serde_json::Error),
    #[error("it answered with status {}: {}", .0["status"], .0["message"])]
    Refused(Json),
    #[error("{0}")]
    Unwritten(Error),
}

impl Database {
    /// Empty text, as of a variable that is set to nothing, names none.
    pub fn parse(text: &str) -> std::result::Result<Option<Self>, &'static str> {
        let authority = text.trim_start_matches("http://").trim_end_matches('/');
        match authority.parse() {
            _ if text.is_empty() => Ok(None),
            Ok(authority) => Ok(Some(Self(authority))),
            Err(_) => Err("expected `HOST:PORT`, of a server that speaks plain HTTP"),
        }
    }

    /// It comes last in a command, so that its failure costs nothing else.
    pub fn send(
        &self,
        console: &Console,
        cluster: &ClusterName,
        template: Result<Value>,
    ) -> Result {
        let sent =
            template.map_err(Failure::Unwritten).and_then(|template| self.post(cluster, template));
        sent.map_err(|cause| {
            Error::Failed(format!(
                "cannot send the topology to the database at {}: {cause}\nAll else was done, and nothing is lost.",
                self.0
            ))
        })?;
        console.note(format_args!("Sent the topology to the database at {}.", self.0));
        Ok(())
    }

    fn post(&self, cluster: &ClusterName, mut template: Value) -> std::result::Result<(), Failure> {
        let config = Agent::config_builder().timeout_global(Some(TIMEOUT)).proxy(None);
        let agent: Agent = config.http_status_as_error(false).max_redirects(0).build().into();
        let plain = template.to_masked_json();
        let nodes = plain["topology_template"]["node_templates"].as_object().into_iter().flatten();
        let parent = |name: &str| plain["node_types"][name]["derived_from"].as_str();
        let types = nodes.filter_map(|(_, node)| node["type"].as_str());
        for name in BTreeSet::from_iter(types.map(|name| parent(name).unwrap_or(name))) {
            let url =
                format!("http://{}/v0.1/all_dependencies/{DEFINITIONS}/node_type/{name}", self.0);
            if let Json::Object(sections) = answer(agent.get(url).call()?)?["result"].take() {
                template = Value::from(Json::Object(sections)).merged(template);
            }
        }
        drop_secrets(&mut template);
        let text = template_text(&template);
        let file = Part::bytes(text.as_bytes()).file_name("template.yaml");
        let request = agent.post(format!("http://{}/v0.1/yaml_template/template", self.0));
        let request = request.query("cluster_name", cluster.to_string());
        answer(request.send(Form::new().part("file", file))?).map(drop)
    }
}

/// The status that counts is the one in the body.
fn answer(mut response: Response<Body>) -> std::result::Result<Json, Failure> {
    let answer: Json = serde_json::from_slice(&response.body_mut().read_to_vec()?)?;
    if answer["status"] == 200 { Ok(answer) } else { Err(Failure::Refused(answer)) }
}

/// In a provider template each secret is an input, and only a secret is.
fn drop_secrets(template: &mut Value) {
    let section =
        ["topology_template", "inputs"].iter().try_fold(template, |value, key| match value {
            Value::Map(entries) => entries.get_mut(*key),
            _ => None,
        });
    let Some(Value::Map(inputs)) = section else { return };
    for input in inputs.values_mut() {
        if let Value::Map(input) = input {
            input.shift_remove("default");
        }
    }
}
