//! Which type a name means in a file: its own, imported ones, then the normative (TOSCA 1.3, 3.1).

use std::collections::{HashSet, VecDeque};

use super::{BUILTIN, ENTRY, Reader};
use crate::diagnostic::Diagnostic;
use crate::tosca::types::{Key, Kind, TypeId, names};
use crate::yaml::{Name, Node};

/// The other names of a normative type (5.2), among them those that 1.0 had.
pub fn aliases(full_name: &str) -> Vec<Key> {
    let Some(short) = full_name.splitn(3, '.').nth(2) else { return Vec::new() };
    let mut aliases = vec![Key::from(short)];
    if let Some((family, last)) = short.rsplit_once('.') {
        if family.starts_with(char::is_lowercase) || ["Storage", "Implementation"].contains(&family)
        {
            aliases.push(last.into());
        }
        match family {
            "Storage" => aliases.push(format!("tosca.nodes.{last}").into()),
            "Abstract" => aliases.push(format!("Abstract{last}").into()),
            _ => {}
        }
    }
    aliases
}

impl Reader<'_> {
    pub(super) fn declared_in(&self, file: usize, kind: Kind, name: &str) -> Option<TypeId> {
        self.files[file].declared.get(&kind)?.get(name).copied()
    }

    pub(super) fn builtin(&self, kind: Kind, name: &str) -> Option<TypeId> {
        let mut files = std::iter::once(&BUILTIN).chain(&self.profiles);
        files.find_map(|&file| self.declared_in(file, kind, name))
    }

    /// Searches a file and what it imports, nearest first, taking prefixes off on the way.
    pub(super) fn visible_from(&self, file: usize, kind: Kind, name: &str) -> Option<TypeId> {
        let mut pending = VecDeque::from([(file, name)]);
        let mut visited = HashSet::new();
        while let Some((file, name)) = pending.pop_front() {
            if let Some(found) = self.declared_in(file, kind, name) {
                return Some(found);
            }
            for (prefix, imported) in &self.files[file].imports {
                // The standard writes `prefix:Type`, and tosca-parser `prefix.Type`.
                let rest = match prefix {
                    Some(prefix) => {
                        name.strip_prefix(&**prefix).and_then(|rest| rest.strip_prefix([':', '.']))
                    }
                    None => Some(name),
                };
                let unvisited = rest.filter(|rest| visited.insert((*imported, rest.len())));
                pending.extend(unvisited.map(|rest| (*imported, rest)));
            }
        }
        None
    }

    pub(super) fn find_type(&self, kind: Kind, name: &str) -> Option<TypeId> {
        if self.is_in_builtin_file() {
            return self.builtin(kind, name);
        }
        self.visible_from(self.current, kind, name)
            .or_else(|| self.builtin(kind, name.trim_prefix("tosca:")))
            // Files with no prefix share one namespace, so one may use what another imports.
            .or_else(|| self.visible_from(ENTRY, kind, name))
    }

    /// The type that `user`, such as "node `web`", names. An unknown one is reported.
    pub(super) fn type_named(&mut self, kinds: &[Kind], name: &Name, user: &str) -> Option<TypeId> {
        let found = kinds.iter().find_map(|&kind| self.find_type(kind, name));
        if found.is_none() && !self.types_are_missing {
            let error = self.explain_missing(name, self.unknown_type(kinds, name, user));
            self.report.push(error);
        }
        found.into_iter().for_each(|id| self.note_undescribed(id, name));
        found
    }

    pub(super) fn type_at(
        &mut self,
        kind: Kind,
        node: Option<&Node>,
        user: &str,
    ) -> Option<TypeId> {
        let name = self.name(node?, "the name of a type")?;
        self.type_named(&[kind], &name, user)
    }

    /// A list of types of which something must fit one. If any is unknown, everything does.
    pub(super) fn types_at(&mut self, kinds: &[Kind], node: &Node, user: &str) -> Vec<TypeId> {
        let names = self.names(Some(node), "a list of types");
        let found: Vec<_> = names.iter().map(|name| self.type_named(kinds, name, user)).collect();
        found.into_iter().collect::<Option<_>>().unwrap_or_default()
    }

    fn unknown_type(&self, kinds: &[Kind], name: &Name, user: &str) -> Diagnostic {
        let words: Vec<&str> = kinds.iter().map(|kind| kind.word()).collect();
        let message = format!("unknown {} type `{name}` in {user}", words.join(" or "));
        let error = Diagnostic::error(message).label(&name.span, "not defined or imported");
        if self.report.is_full() {
            return error;
        }
        if let Some(other) = Kind::ALL.iter().find(|&&kind| self.find_type(kind, name).is_some()) {
            return error.help(format!("`{name}` is among the {} types", other.word()));
        }
        let prefixes = self.file().imports.iter().filter_map(|(prefix, _)| prefix.as_ref());
        let mut prefixed = prefixes.map(|prefix| format!("{prefix}:{name}"));
        let exists = |name: &String| kinds.iter().any(|&kind| self.find_type(kind, name).is_some());
        if let Some(prefixed) = prefixed.find(exists) {
            return error.help(format!("did you mean `{prefixed}`?"));
        }
        let tables = self.files.iter().flat_map(|file| kinds.iter().map(|k| file.declared.get(k)));
        let bare = name.rsplit(':').next().unwrap_or(name);
        error.suggest(bare, tables.flatten().flat_map(names))
    }
}
