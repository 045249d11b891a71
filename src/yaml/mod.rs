//! YAML as a tree that knows where each part was written and keeps each scalar's text.

mod builder;

use std::fmt;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

pub use builder::{MAX_DEPTH, parse, parse_with_vaults};

use crate::diagnostic::{Diagnostic, Source, Span};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// Cheap to clone, which is how aliases share what they name.
#[derive(Clone, Debug)]
pub struct Node {
    /// For a collection, the key that it stands under, or else its first line.
    pub span: Span,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Scalar(Scalar),
    List(Arc<[Node]>),
    /// In the order written, with merge keys applied and no key twice.
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Arc<str>,
    /// It has no quotes, so it may be a number or a boolean.
    pub plain: bool,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Name,
    pub value: Node,
}

/// Text that names something, and where it was written.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: Arc<str>,
    pub span: Span,
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

/// Control characters are escaped, so that a name cannot drive the terminal.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.chars().try_for_each(|c| match c.is_control() {
            true => c.escape_default().fmt(f),
            false => c.fmt(f),
        })
    }
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(scalar) => Some(&scalar.text),
            _ => None,
        }
    }

    pub fn as_name(&self) -> Option<Name> {
        match &self.kind {
            Kind::Scalar(scalar) => {
                Some(Name { text: scalar.text.clone(), span: self.span.clone() })
            }
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.iter().find(|entry| *entry.key == *key).map(|entry| &entry.value)
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null, Kind::Null) => true,
            (Kind::Scalar(own), Kind::Scalar(other)) => own.text == other.text,
            (Kind::List(own), Kind::List(other)) => {
                own.len() == other.len()
                    && own.iter().zip(&**other).all(|(a, b)| a.has_same_content(b))
            }
            (Kind::Map(own), Kind::Map(other)) => {
                let same = |(a, b): (&Entry, &Entry)| {
                    a.key.text == b.key.text && a.value.has_same_content(&b.value)
                };
                own.len() == other.len() && own.iter().zip(&**other).all(same)
            }
            _ => false,
        }
    }

    /// What it is, for "found ..." in a message.
    pub fn shape(&self) -> &'static str {
        match self.kind {
            Kind::Null => "nothing",
            Kind::Scalar(_) => "a single value",
            Kind::List(_) => "a list",
            Kind::Map(_) => "a map",
        }
    }
}

pub fn read(path: &Path) -> Result<Node, Diagnostic> {
    parse(read_source(path)?)
}

pub fn read_source(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let text = read_text(path)
        .map_err(|cause| Diagnostic::error(format!("cannot read `{}`: {cause}", path.display())))?;
    Ok(Arc::new(Source { path: path.into(), text }))
}

/// A UTF-8 file of at most [`MAX_FILE_BYTES`], less its byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::other(format!("it is over the limit of {limit} MiB")));
    }
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(not_utf8)?;
    Ok(text.trim_prefix('\u{feff}').into())
}

pub fn not_utf8() -> io::Error {
    io::Error::other(
        "it is not UTF-8 text; if it was saved as UTF-16 or in a legacy encoding, save it again as UTF-8",
    )
}
