//! `init`: write a first template, with its artifacts and the schema for editors.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::address::ClusterName;
use crate::cli::{Console, Error, Result};
use crate::provider::Provider;
use crate::tosca;

const TEMPLATE: &str = "template.yaml";
const SCHEMA: &str = "tosca.schema.json";

#[derive(clap::Args)]
#[command(after_help = "It overwrites nothing: if one of its files exists, it writes none.

Examples:
  clouni init hello                  # for this machine, or one that SSH reaches
  clouni init shop -p openstack")]
pub struct Arguments {
    /// Where to write. It is made if it is missing
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// What the template is for. The clouds with servers share one template
    #[arg(short, long, default_value_t)]
    provider: Provider,
}

fn files(provider: Provider) -> Vec<(&'static str, String)> {
    let greeting = &[
        ("artifacts/configure.yaml", include_str!("starters/configure.yaml")),
        ("artifacts/delete.yaml", include_str!("starters/delete.yaml")),
    ];
    let (template, artifacts): (_, &[_]) = match provider {
        Provider::Hosts => (include_str!("starters/hosts.yaml"), greeting),
        Provider::Kubernetes => (
            include_str!("starters/kubernetes.yaml"),
            &[("artifacts/announce.yaml", include_str!("starters/announce.yaml"))],
        ),
        _ => (include_str!("starters/cloud.yaml"), greeting),
    };
    let mut files =
        vec![(TEMPLATE, format!("# yaml-language-server: $schema={SCHEMA}\n{template}"))];
    files.extend(artifacts.iter().map(|&(name, text)| (name, text.into())));
    files.push((SCHEMA, format!("{}\n", tosca::json_schema())));
    files
}

pub fn run(Arguments { folder, provider }: Arguments, console: &Console) -> Result {
    let within = if folder == Path::new(".") { Path::new("") } else { &folder };
    let files =
        Vec::from_iter(files(provider).into_iter().map(|(name, text)| (within.join(name), text)));
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::Refused(format!(
            "`{}` exists, so nothing was written\nName a new folder, as in `clouni init hello`.",
            taken.display()
        )));
    }
    let artifacts = within.join("artifacts");
    fs::create_dir_all(&artifacts).map_err(Error::unwritable(&artifacts))?;
    for (path, text) in &files {
        let written =
            fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(Error::unwritable(path))?;
        console.note(format_args!("Wrote {}", path.display()));
    }
    let next = deploy_command(&within.join(TEMPLATE), provider);
    console.note(format_args!("\nDeploy it with:\n  {next}"));
    if console.json {
        let names = Vec::from_iter(files.iter().map(|(path, _)| path.to_string_lossy()));
        console.print_json(&serde_json::json!({"files": names}))?;
    }
    Ok(())
}

fn deploy_command(template: &Path, provider: Provider) -> String {
    let path = template.canonicalize().unwrap_or_default();
    let folder = path.parent().and_then(|folder| folder.file_name()?.to_str());
    let cluster = folder.filter(|name| name.parse::<ClusterName>().is_ok()).unwrap_or("hello");
    let template = template.to_string_lossy();
    let template = shlex::try_quote(&template).expect("a path holds no NUL");
    let mut command = format!("clouni deploy -t {template} -c {cluster}");
    if provider.is_cloud() {
        command += &format!(" -p {provider}");
    }
    if provider.makes_servers() {
        command += " --ssh-from YOUR_IP_ADDRESS";
    }
    command
}
