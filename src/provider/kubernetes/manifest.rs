//! A manifest whose values may wait for the deploy.

use crate::provider::expr::{opened, text};
use crate::resource::Exprs;
use crate::value::Expr;

/// Every map and list in it is an [`Expr::Map`] or an [`Expr::List`], so that it can be edited.
#[derive(Clone, Debug)]
pub struct Manifest(pub Expr);

impl Manifest {
    pub fn new(content: impl Into<Expr>) -> Self {
        Self(opened(content.into()))
    }

    pub fn get(&self, path: &str) -> Option<&Expr> {
        path.split('.').try_fold(&self.0, |expr, key| match expr {
            Expr::Map(entries) => entries.get(key),
            _ => None,
        })
    }

    /// The scalar at a path, if the template alone gives it.
    pub fn text(&self, path: &str) -> Option<String> {
        text(self.get(path)?)
    }

    /// Makes the maps on the way.
    pub fn set(&mut self, path: &str, value: impl Into<Expr>) {
        let slot = path.split('.').try_fold(&mut self.0, |expr, key| match expr {
            Expr::Map(entries) => {
                Some(entries.entry(key.into()).or_insert(Expr::Map(Exprs::new())))
            }
            _ => None,
        });
        if let Some(slot) = slot {
            *slot = Self::new(value).0;
        }
    }

    /// Calls `edit` on what is at a path, in which `*` is each entry of a map or a list.
    pub fn edit(&mut self, path: &str, edit: &mut dyn FnMut(&mut Expr)) {
        let mut found = vec![&mut self.0];
        for key in path.split('.') {
            let step = |expr| match (expr, key) {
                (&mut Expr::List(ref mut items), "*") => items.iter_mut().collect(),
                (&mut Expr::Map(ref mut entries), "*") => entries.values_mut().collect(),
                (&mut Expr::Map(ref mut entries), _) => Vec::from_iter(entries.get_mut(key)),
                _ => Vec::new(),
            };
            found = found.into_iter().flat_map(step).collect();
        }
        found.into_iter().for_each(edit);
    }

    pub fn kind(&self) -> String {
        self.text("kind").unwrap_or_default()
    }

    pub fn name(&self) -> String {
        self.text("metadata.name").unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<String> {
        self.text("metadata.namespace")
    }

    /// Its kind and group as kubectl writes them, such as `deployment.apps`.
    pub fn qualified_kind(&self) -> String {
        let (kind, version) = (self.kind().to_lowercase(), self.text("apiVersion"));
        match version.as_ref().and_then(|version| version.split_once('/')) {
            Some((group, _)) => format!("{kind}.{group}"),
            None => kind,
        }
    }

    /// Tells it from every other object, such as `deployment.apps/web in shop`.
    pub fn title(&self) -> String {
        let place = self.namespace().map(|namespace| format!(" in {namespace}"));
        format!("{}/{}{}", self.qualified_kind(), self.name(), place.unwrap_or_default())
    }

    /// What the module `kubernetes_objects` finds it by.
    pub fn locator(&self) -> serde_json::Value {
        serde_json::json!({
            "title": self.title(),
            "apiVersion": self.text("apiVersion"),
            "kind": self.kind(),
            "namespace": self.namespace(),
            "name": self.name(),
        })
    }

    pub fn is_namespace(&self) -> bool {
        self.qualified_kind() == "namespace"
    }

    /// For a CustomResourceDefinition, the qualified kind that it defines.
    pub fn defined_kind(&self) -> Option<String> {
        let defined = format!("{}.{}", self.text("spec.names.kind")?, self.text("spec.group")?);
        (self.kind() == "CustomResourceDefinition").then(|| defined.to_lowercase())
    }

    /// The fields that the server does not let change.
    pub fn immutable(&self) -> Exprs {
        let paths: &[&str] = match &*self.qualified_kind() {
            "deployment.apps" | "daemonset.apps" | "replicaset.apps" => &["spec.selector"],
            "statefulset.apps" => {
                &["spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"]
            }
            "job.batch" => &["spec.template"],
            "service" => &["spec.clusterIP"],
            _ => &[],
        };
        paths.iter().filter_map(|&path| Some((path.into(), self.get(path)?.clone()))).collect()
    }
}

/// A size as a quantity of Kubernetes, in the largest unit that keeps it whole.
pub fn quantity(bytes: u64) -> String {
    let units = [("Gi", 1 << 30), ("G", 1_000_000_000), ("Mi", 1 << 20), ("M", 1_000_000)];
    match units.into_iter().find(|(_, size)| bytes.is_multiple_of(*size)) {
        Some((unit, size)) => format!("{}{unit}", bytes / size),
        None => bytes.to_string(),
    }
}

/// A node's name as most kinds of object want theirs.
pub fn dns_name(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
