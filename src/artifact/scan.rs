//! What an artifact may use, judged from its text before it has run.
//!
//! Teardown operations run after their files may be gone, so state keeps a copy, and only a scan
//! can say of what. It errs on the side of too much: fingerprints do not rest on it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::digest::files_under;
use super::{PROJECT_FOLDERS, normalized};

/// Where Ansible looks for a file that a task names.
const SEARCHED_FOLDERS: [&str; 6] = ["", "templates", "files", "vars", "tasks", "roles"];
const LARGEST_SCANNED: u64 = 1 << 20;

/// What follows `ansible_` in variables that exist without gathering facts.
const NOT_FACTS: [&str; 13] = [
    "become",
    "check_mode",
    "connection",
    "diff_mode",
    "failed_",
    "forks",
    "loop",
    "managed",
    "play",
    "port",
    "python_interpreter",
    "ssh_",
    "verbosity",
];

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub files: BTreeSet<PathBuf>,
    pub facts: bool,
    /// It may look at other hosts of the inventory.
    pub groups: bool,
    /// Nothing rules out that it depends on which groups there are.
    pub any_group: bool,
}

#[derive(Debug)]
pub struct Scanner {
    root: PathBuf,
    listings: HashMap<PathBuf, Rc<HashSet<String>>>,
    scanned: HashMap<PathBuf, Rc<Usage>>,
}

impl Scanner {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), listings: HashMap::new(), scanned: HashMap::new() }
    }

    /// What every operation of the project may use.
    pub fn project(&mut self) -> Usage {
        let root = self.root.clone();
        let shared = PROJECT_FOLDERS.iter().filter(|&&name| name != "roles");
        self.follow(shared.map(|name| root.join(name)).collect(), &root)
    }

    pub fn artifact(&mut self, path: &Path) -> Rc<Usage> {
        if let Some(known) = self.scanned.get(path) {
            return known.clone();
        }
        let home = path.parent().unwrap_or(path);
        let mut start = vec![path.to_owned()];
        if home != self.root {
            let present = self.listing(home);
            let beside = PROJECT_FOLDERS.iter().filter(|&&n| n != "roles" && present.contains(n));
            start.extend(beside.map(|name| home.join(name)));
        }
        let usage = Rc::new(self.follow(start, home));
        self.scanned.insert(path.into(), usage.clone());
        usage
    }

    fn follow(&mut self, mut pending: Vec<PathBuf>, home: &Path) -> Usage {
        let mut usage = Usage::default();
        let mut seen = HashSet::new();
        while let Some(path) = pending.pop() {
            if !seen.insert(path.clone()) {
                continue;
            }
            for file in files_under(&path) {
                let small = file.metadata().is_ok_and(|meta| meta.len() <= LARGEST_SCANNED);
                if usage.files.insert(file.clone())
                    && small
                    && let Ok(text) = fs::read_to_string(&file)
                {
                    note_variables(&text, &mut usage);
                    pending.extend(self.named_paths(&text, file.parent().unwrap_or(home), home));
                }
            }
        }
        usage
    }

    /// The existing files and roles that any word of `text` could name.
    fn named_paths(&mut self, text: &str, folder: &Path, home: &Path) -> Vec<PathBuf> {
        let homes = BTreeSet::from([folder.to_owned(), home.to_owned(), self.root.clone()]);
        let bases = homes.iter().flat_map(|home| SEARCHED_FOLDERS.map(|name| home.join(name)));
        let bases: Vec<_> = bases.map(|base| (self.listing(&base), base)).collect();
        let mut found = Vec::new();
        for line in text.lines() {
            // A word of a task's title must not pull in a large folder of the same name.
            let copies = line.contains("src") || line.contains("dir:");
            for word in words(line) {
                let word = word.trim_start_matches('/');
                let first = word.split('/').next().unwrap_or_default();
                for (listing, base) in &bases {
                    if listing.contains(first) || (first.starts_with('.') && word.contains('/')) {
                        let path = normalized(&base.join(word));
                        if path.is_file() || path.join("tasks").is_dir() || copies {
                            found.extend((!self.root.starts_with(&path)).then_some(path));
                        }
                    }
                }
            }
            let Some((folder, start, ending)) = computed_name(line) else { continue };
            for (_, base) in &bases {
                let base = normalized(&base.join(folder));
                // With nothing to go by, take only the folders that are there for such files.
                let is_broad = homes.contains(&base)
                    || base.ends_with("roles")
                    || self.root.starts_with(&base);
                if !is_broad || !start.is_empty() || ending.contains('.') {
                    let fits = |name: &&String| name.starts_with(start) && name.ends_with(ending);
                    found.extend(
                        self.listing(&base).iter().filter(fits).map(|name| base.join(name)),
                    );
                }
            }
        }
        found
    }

    fn listing(&mut self, folder: &Path) -> Rc<HashSet<String>> {
        let read = || {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            Rc::new(entries.filter_map(|entry| entry.file_name().into_string().ok()).collect())
        };
        self.listings.entry(folder.into()).or_insert_with(read).clone()
    }
}

const QUOTES: [char; 3] = ['"', '\'', ' '];

/// The line's words, and also its whole value, as a path may hold spaces.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let value = line.split_once(": ").map(|(_, value)| value.trim_matches(QUOTES));
    let words = line.split(|c: char| c.is_whitespace() || "\"':,=[]{}()".contains(c));
    words.chain(value).filter(|word| !word.is_empty())
}

/// For a file whose name is computed, such as `vars/os-{{ os }}.yml`: its folder, start and ending.
fn computed_name(line: &str) -> Option<(&str, &str, &str)> {
    let (before, _) = line.rsplit_once("{{")?;
    ["src", "include", "import", "file", "script"].iter().find(|word| before.contains(*word))?;
    let fixed = before.rsplit(|c: char| c.is_whitespace() || "\"'=}".contains(c)).next()?;
    let (folder, start) = fixed
        .trim_start_matches('/')
        .rsplit_once('/')
        .unwrap_or(("", fixed.trim_start_matches('/')));
    let ending = line
        .rsplit_once("}}")?
        .1
        .split(|c: char| c.is_whitespace() || "\"',}".contains(c))
        .next()?;
    Some((folder, start, if ending.contains('/') { "" } else { ending }))
}

fn note_variables(text: &str, usage: &mut Usage) {
    // A role may be installed where no scan looks.
    let hidden = ["include_role", "import_role", "roles:"].iter().any(|word| text.contains(word));
    let is_fact = |name: &str| {
        !["host", "user"].contains(&name) && !NOT_FACTS.iter().any(|start| name.starts_with(start))
    };
    let names = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut names = names.filter_map(|name| name.strip_prefix("ansible_"));
    usage.facts |= hidden || names.any(is_fact) || text.contains("ansible_ssh_host_key");
    let looks = ["groups", "group_names", "hostvars", "inventory_hostnames", "'vars'", "vars["];
    let aims = |line: &str| {
        line.split_once("hosts:")
            .is_some_and(|(_, rest)| !["all", "opera"].contains(&rest.trim_matches(QUOTES)))
    };
    usage.any_group |=
        hidden || looks.iter().any(|word| text.contains(word)) || text.lines().any(aims);
    usage.groups |=
        text.contains("groups[") || text.contains("groups.") || text.contains("hostvars");
}
