//! Checking that the modules and roles which artifacts name are there, before anything runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::Launch;
use crate::artifact::{Form, Mention, Mentions, Sort, unqualified};
use crate::diagnostic::{Diagnostic, Diagnostics, closest};
use crate::resource::{Deployment, Node};

/// Modules of `clouni.clouni` that artifacts call by their short names, as under Python Clouni.
pub const SHORT_NAMED: [&str; 5] =
    ["equals", "contains", "ip_contains", "os_trunk", "ec2_instance_type_info"];

/// Those that every ansible-core has, for which it need not be asked.
const BUILT_IN: &str = "add_host apt assemble assert async_status blockinfile command copy cron \
    debconf debug dnf dpkg_selections expect fail fetch file find gather_facts get_url getent git \
    group group_by hostname import_playbook import_role import_tasks include_role include_tasks \
    include_vars iptables known_hosts lineinfile meta package package_facts pause ping pip raw \
    reboot replace rpm_key script service service_facts set_fact set_stats setup shell slurp stat \
    systemd systemd_service tempfile template unarchive uri user wait_for wait_for_connection yum \
    yum_repository";

/// Where Ansible found each `module NAME` or `role NAME`.
type Located = BTreeMap<String, PathBuf>;

/// Ansible is asked only for what is neither built in, in the project, nor still where it was at
/// the last deploy. Returns what it has found, for the next time.
pub fn check_needs<E>(
    deployment: &Deployment,
    last: &Located,
    launch: impl FnOnce() -> Result<Launch, E>,
    diagnostics: &mut Diagnostics,
) -> Result<Located, E> {
    let mut mentions = Mentions::new(&deployment.project.root);
    let operations = deployment.nodes.values().flat_map(Node::all_operations);
    let artifacts = operations.flat_map(|operation| &operation.artifacts);
    let readable = artifacts.filter(|it| !matches!(it.form, Form::Script | Form::Role(Some(_))));
    BTreeSet::from_iter(readable.map(|it| &it.path)).into_iter().for_each(|it| mentions.add(it));

    let local = local_modules(&mentions.homes);
    let is_at_hand = |mention: &&Mention| {
        let name = unqualified(&mention.name);
        let mut known = BUILT_IN.split(' ').chain(SHORT_NAMED);
        mention.sort == Sort::Module && (known.any(|it| it == name) || local.contains(name))
    };
    let (includes, open): (Vec<_>, Vec<_>) = (mentions.all.iter().filter(|it| !is_at_hand(it)))
        .partition(|it| it.sort == Sort::Module && unqualified(&it.name) == "include");
    includes.into_iter().for_each(|include| diagnostics.push(removed_include(include)));

    let asked: BTreeSet<_> = open.iter().flat_map(|mention| questions(mention)).collect();
    let mut located = last.clone();
    located.retain(|question, path| asked.contains(question) && path.exists());
    let is_in = |located: &Located, it: &Mention| questions(it).any(|q| located.contains_key(&q));
    if open.iter().any(|mention| !is_in(&located, mention)) {
        // If Ansible does not start, the run says why.
        let Some(answer) = locate(&launch()?, &mentions.homes, &asked) else { return Ok(located) };
        located = answer;
    }
    // An installed role may bring modules of its own.
    let has_roles = located.keys().any(|question| question.starts_with("role "));
    let mut reported = HashSet::new();
    for mention in open.into_iter().filter(|mention| !is_in(&located, mention)) {
        let may_appear = has_roles && mention.sort == Sort::Module && !mention.name.contains('.');
        if reported.insert(&*mention.name) {
            diagnostics.push(missing(mention, mentions.installs || may_appear));
        }
    }
    Ok(located)
}

fn noun(mention: &Mention) -> &'static str {
    if mention.sort == Sort::Role { "role" } else { "module" }
}

/// Each name under which Ansible would look for it.
fn questions(mention: &Mention) -> impl Iterator<Item = String> {
    let within = mention.collections.iter().map(|collection| format!("{collection}."));
    let prefixes = within.chain([String::new()]);
    prefixes.map(|prefix| format!("{} {prefix}{}", noun(mention), &*mention.name))
}

fn local_modules(homes: &[PathBuf]) -> HashSet<String> {
    let folders =
        homes.iter().flat_map(|home| ["library", "action_plugins"].map(|it| home.join(it)));
    let files = folders.flat_map(|folder| folder.read_dir()).flatten().flatten();
    files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.into())).collect()
}

fn locate(launch: &Launch, homes: &[PathBuf], asked: &BTreeSet<String>) -> Option<Located> {
    let collections = homes.iter().map(|home| home.join("collections"));
    let collections: Vec<_> = collections.chain([launch.assets.collections()]).collect();
    let existing: Vec<_> = collections.iter().filter(|it| Path::is_dir(it)).collect();
    let mut python = launch.helper("python");
    python.args(["-P", "-c", include_str!("locate.py")]);
    python.arg(serde_json::to_string(&existing).ok()?).args(asked);
    serde_json::from_slice(&python.output().ok()?.stdout).ok()
}

fn removed_include(include: &Mention) -> Diagnostic {
    Diagnostic::error("`include` has been removed from Ansible")
        .label(&include.name.span, "no longer runs")
        .help("write `include_tasks` or `import_tasks`; for a playbook, `import_playbook`")
}

fn missing(mention: &Mention, may_appear: bool) -> Diagnostic {
    let name = &mention.name;
    let message = format!("the {} `{name}` was not found", noun(mention));
    let install = "list it in `requirements.yml` and run `clouni setup -r requirements.yml`";
    let help = match (Vec::from_iter(name.splitn(3, '.')).as_slice(), mention.sort) {
        ([short] | ["ansible", "builtin" | "legacy", short], Sort::Module)
            if let Some(meant) = closest(short, BUILT_IN.split(' ')) =>
        {
            format!("did you mean `ansible.builtin.{meant}`?")
        }
        (["ansible", "builtin", short], _) => {
            format!("`clouni types {short}` searches the modules of all collections")
        }
        ([namespace, collection, _], _) => format!(
            "if the collection `{namespace}.{collection}` is missing, {install}, or put it in `collections/` beside the template"
        ),
        (_, Sort::Role) => format!("put it in `roles/` beside the template, or {install}"),
        (_, Sort::Module) => {
            "give its full name, or put it in `library/` beside the template".into()
        }
    };
    let diagnostic =
        if may_appear { Diagnostic::warning(message) } else { Diagnostic::error(message) };
    diagnostic.label(&name.span, "named here").help(help)
}
