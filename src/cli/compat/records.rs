//! Finding and reading the file in which Python Clouni recorded a cluster's ids.

use std::path::{Path, PathBuf};

use crate::address::ClusterName;
use crate::cli::{Error, Result};
use crate::state::{RecordedIds, read_recorded_ids};

/// What to tell the user of a cluster with no state, if Python Clouni has a record of it.
pub fn takeover_hint(name: &ClusterName, template: Option<&Path>) -> Option<String> {
    let beside = template.and_then(Path::parent).map(PathBuf::from);
    let folders = [Some(PathBuf::new()), beside, std::env::home_dir()].into_iter().flatten();
    let files = |folder: PathBuf| {
        ["id_vars", "instance_model"].map(|it| folder.join(format!("{it}_{name}.yaml")))
    };
    let file = folders.flat_map(files).find(|file| file.is_file())?;
    let quoted =
        |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    Some(format!(
        "`{name}` has no state here, but `{}` records a cluster of that name. To take it over:\n  clouni import --from {} -c {name} -t {} -p PROVIDER",
        file.display(),
        quoted(&file),
        template.map_or("TEMPLATE".into(), quoted)
    ))
}

pub fn read(file: &Path) -> Result<RecordedIds> {
    let ids = read_recorded_ids(&crate::yaml::read_source(file)?.text);
    let problem = match ids {
        Ok(ids) if !ids.is_empty() => return Ok(ids),
        Ok(_) => "it holds no ids".into(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::Usage(format!(
        "cannot read `{}` as an `id_vars` or `instance_model` file: {problem}",
        file.display()
    )))
}
