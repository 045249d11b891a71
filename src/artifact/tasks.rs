//! The modules and roles that task lists, playbooks and roles name, read from their text.
//!
//! Only what Ansible is sure to load counts, so an include with a condition or a computed name is
//! not followed. Nor is a file that cannot be read: Ansible reports that in its own words.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::diagnostic::Span;
use crate::yaml::{self, Name, Node};

const KEYWORDS: &str = "any_errors_fatal args async become become_exe become_flags become_method \
    become_user changed_when check_mode collections connection debugger delay delegate_facts \
    delegate_to diff environment failed_when ignore_errors ignore_unreachable listen loop \
    loop_control module_defaults name no_log notify poll port register remote_user retries \
    run_once tags throttle timeout until vars when";
const TASK_LISTS: [&str; 7] =
    ["block", "rescue", "always", "tasks", "pre_tasks", "post_tasks", "handlers"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Module,
    Role,
}

#[derive(Debug)]
pub struct Mention {
    pub sort: Sort,
    pub name: Name,
    /// Where a short name is looked for first.
    pub collections: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Mentions {
    /// Every module, and each role that is not in the project.
    pub all: Vec<Mention>,
    /// The folders of the playbooks and roles, beside which Ansible finds modules and collections.
    pub homes: Vec<PathBuf>,
    /// A task runs `ansible-galaxy`, so what is missing now may be there when it is needed.
    pub installs: bool,
    read: HashSet<PathBuf>,
}

/// Where a task is.
#[derive(Clone)]
struct Scope {
    folders: Vec<PathBuf>,
    collections: Vec<String>,
    is_conditional: bool,
}

impl Scope {
    fn within(&self, node: &Node) -> Self {
        let listed = node.get("collections").and_then(Node::as_list).unwrap_or_default();
        let mut inner = self.clone();
        inner.collections.extend(listed.iter().filter_map(Node::as_text).map(String::from));
        inner.is_conditional |= node.get("when").is_some();
        inner
    }
}

/// A module's name without the prefix that Ansible's own ones may have.
pub fn unqualified(name: &str) -> &str {
    name.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.")
}

fn literal(node: &Node) -> Option<Name> {
    node.as_name().filter(|name| !name.contains('{'))
}

impl Mentions {
    pub fn new(project: &Path) -> Self {
        Self { homes: vec![project.into()], ..Self::default() }
    }

    /// A task list, a playbook, or the folder of a role.
    pub fn add(&mut self, artifact: &Path) {
        let scope = Scope { folders: Vec::new(), collections: Vec::new(), is_conditional: false };
        match artifact.is_dir() {
            true => self.role_folder(artifact, &scope),
            false => self.file(artifact, &scope),
        }
    }

    fn parse(&mut self, path: &Path) -> Option<Node> {
        let path = path.canonicalize().ok().filter(|path| self.read.insert(path.clone()))?;
        let source = yaml::read_source(&path).ok()?;
        self.installs |=
            ["ansible-galaxy", "ansible_galaxy_install"].iter().any(|it| source.text.contains(it));
        yaml::parse_with_vaults(source, &mut |sealed, _: &Span| Ok(sealed.into())).ok()
    }

    fn file(&mut self, path: &Path, outer: &Scope) {
        let Some((root, folder)) = self.parse(path).zip(path.parent()) else { return };
        let mut scope = outer.clone();
        scope.folders.insert(0, folder.into());
        if !self.homes.iter().any(|home| home == folder) {
            self.homes.push(folder.into());
        }
        self.list(Some(&root), &scope);
    }

    fn list(&mut self, list: Option<&Node>, outer: &Scope) {
        for item in list.and_then(Node::as_list).unwrap_or_default() {
            let scope = outer.within(item);
            if item.get("hosts").is_some() || item.get("block").is_some() {
                self.roles(item.get("roles"), &scope);
                TASK_LISTS.iter().for_each(|key| self.list(item.get(key), &scope));
            } else {
                self.task(item, &scope);
            }
        }
    }

    fn task(&mut self, task: &Node, scope: &Scope) -> Option<()> {
        let is_keyword =
            |key: &str| key.starts_with("with_") || KEYWORDS.split(' ').any(|it| it == key);
        let mut actions = task.as_map()?.iter().filter(|entry| !is_keyword(&entry.key));
        let action = actions.next().filter(|_| actions.next().is_none())?;
        let (name, arguments) = (action.key.clone(), &action.value);
        let name = match &*name {
            "action" | "local_action" => {
                let line = literal(arguments.get("module").unwrap_or(arguments))?;
                Name { text: line.split_whitespace().next()?.into(), span: line.span }
            }
            _ => name,
        };
        let is_loaded = !scope.is_conditional || unqualified(&name).starts_with("import_");
        match unqualified(&name) {
            "include_tasks" | "import_tasks" | "import_playbook" if is_loaded => {
                let file = literal(arguments.get("file").unwrap_or(arguments))?;
                let mut paths = scope.folders.iter().map(|folder| folder.join(&*file));
                self.file(&paths.find(|path| path.is_file())?, scope);
            }
            "include_role" | "import_role" if is_loaded => {
                let is_whole = arguments.get("tasks_from").is_none();
                let scope =
                    Scope { is_conditional: scope.is_conditional || !is_whole, ..scope.clone() };
                self.role(literal(arguments.get("name")?)?, &scope, is_whole);
            }
            _ => self.mention(Sort::Module, name, scope),
        }
        Some(())
    }

    /// Those of a play, or the dependencies of a role.
    fn roles(&mut self, list: Option<&Node>, scope: &Scope) {
        for item in list.and_then(Node::as_list).unwrap_or_default() {
            if let Some(name) = literal(item.get("role").or(item.get("name")).unwrap_or(item)) {
                self.role(name, &scope.within(item), true);
            }
        }
    }

    fn role(&mut self, name: Name, scope: &Scope, runs_main: bool) {
        let homes =
            self.homes.iter().flat_map(|home| [home.join("roles"), home.clone(), home.join("..")]);
        let mut folders = homes.map(|base| base.join(&*name));
        match folders.find(|folder| folder.is_dir()) {
            Some(folder) if runs_main => self.role_folder(&folder, scope),
            Some(folder) => self.homes.push(folder),
            None => self.mention(Sort::Role, name, scope),
        }
    }

    fn role_folder(&mut self, folder: &Path, outer: &Scope) {
        let main = |part: &str| ["main.yml", "main.yaml"].map(|name| folder.join(part).join(name));
        if !self.homes.iter().any(|home| home == folder) {
            self.homes.push(folder.into());
        }
        let meta = main("meta").iter().find_map(|path| self.parse(path));
        let scope = meta.as_ref().map_or_else(|| outer.clone(), |meta| outer.within(meta));
        self.roles(meta.as_ref().and_then(|meta| meta.get("dependencies")), &scope);
        main("tasks").iter().chain(&main("handlers")).for_each(|path| self.file(path, &scope));
    }

    fn mention(&mut self, sort: Sort, name: Name, scope: &Scope) {
        self.all.push(Mention { sort, name, collections: scope.collections.clone() });
    }
}
