//! Builds the tree from the parser's events: aliases, merge keys, duplicate keys and limits.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::ops::Range;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use super::{Entry, Kind, Name, Node, Scalar};
use crate::diagnostic::{Diagnostic, Source, Span};

/// Whatever walks a tree may recurse, because of this limit.
pub const MAX_DEPTH: usize = 100;
const MAX_VALUES: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 64 << 20;

/// Reads the one document in `source`. A source with none is null.
pub fn parse(source: Arc<Source>) -> Result<Node, Diagnostic> {
    parse_with_vaults(source, &mut |_, span| {
        let error = Diagnostic::error("a `!vault` value cannot stand here");
        Err(error.label(span, "encrypted").help("give it as an input, in a file of `--inputs`"))
    })
}

/// Gives the text that stands for one of Ansible's `!vault` values.
type Unseal<'a> = &'a mut dyn FnMut(&str, &Span) -> Result<String, Diagnostic>;

pub fn parse_with_vaults(source: Arc<Source>, unseal: Unseal) -> Result<Node, Diagnostic> {
    let mut options = granit_parser::Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder {
        source: source.clone(),
        open: Vec::new(),
        anchors: HashMap::new(),
        total: Size::default(),
        root: None,
    };
    for event in Parser::new_from_str_with_options(&source.text, options) {
        let (event, span) = event.map_err(|error| builder.syntax_error(&error))?;
        builder.take(event, span.byte_range().unwrap_or_default(), unseal)?;
    }
    let empty = Node { span: builder.span(0..0), kind: Kind::Null };
    Ok(builder.root.unwrap_or(empty))
}

/// How much there is once aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

#[derive(Clone)]
struct Measured {
    node: Node,
    size: Size,
    height: usize,
}

struct OpenCollection {
    is_map: bool,
    is_block: bool,
    start: usize,
    anchor: usize,
    /// For a map, keys and values in turn.
    children: Vec<Node>,
    total_before: Size,
    height: usize,
}

struct Builder {
    source: Arc<Source>,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Measured>,
    total: Size,
    root: Option<Node>,
}

impl Builder {
    fn take(
        &mut self,
        event: Event<'_>,
        range: Range<usize>,
        unseal: Unseal,
    ) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let span = self.first_line(range);
                let (value, plain) = match tag.as_deref() {
                    Some(tag) if tag.original() == "!vault" => {
                        (unseal(&value, &span)?.into(), false)
                    }
                    tag => (value, is_plain(style, tag, &span)?),
                };
                let kind = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Kind::Null,
                    text => Kind::Scalar(Scalar { text: text.into(), plain }),
                };
                let size = Size { values: 1, bytes: value.len() };
                self.count(size, &span)?;
                self.add(Measured { node: Node { span, kind }, size, height: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let span = self.span(range);
                let Some(anchored) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(Diagnostic::error("an alias refers to a value that contains it")
                        .label(&span, "this would never end"));
                };
                self.count(anchored.size, &span)?;
                self.check_depth(anchored.height, &span)?;
                self.add(anchored, 0)
            }
            Event::SequenceStart { style, anchor_id, tag, .. } => {
                self.check_collection_tag(tag.as_deref(), &range)?;
                self.start(false, style, anchor_id, range)
            }
            Event::MappingStart { style, anchor_id, tag, .. } => {
                self.check_collection_tag(tag.as_deref(), &range)?;
                self.start(true, style, anchor_id, range)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(range.end),
            _ => Ok(()),
        }
    }

    /// Another tool's tag, such as `!include`, asks for something that would not happen.
    fn check_collection_tag(
        &self,
        tag: Option<&Tag>,
        range: &Range<usize>,
    ) -> Result<(), Diagnostic> {
        let Some(tag) = tag.filter(|tag| tag.core_suffix().is_none()) else { return Ok(()) };
        match tag.original().as_str() {
            "!" | "!unsafe" => Ok(()),
            name if name.starts_with("!!") => Ok(()),
            name => Err(unknown_tag(name, &self.first_line(range.clone())).help("remove it")),
        }
    }

    fn start(
        &mut self,
        is_map: bool,
        style: StructureStyle,
        anchor: usize,
        range: Range<usize>,
    ) -> Result<(), Diagnostic> {
        let (start, span, total_before) = (range.start, self.span(range), self.total);
        self.check_depth(1, &span)?;
        self.count(Size { values: 1, bytes: 0 }, &span)?;
        self.open.push(OpenCollection {
            is_map,
            is_block: matches!(style, StructureStyle::Block),
            start,
            anchor,
            children: Vec::new(),
            total_before,
            height: 1,
        });
        Ok(())
    }

    fn end(&mut self, end: usize) -> Result<(), Diagnostic> {
        let Some(closed) = self.open.pop() else { return Ok(()) };
        let span = match self.pending_key() {
            Some(key) if closed.is_block => key.span.clone(),
            _ => self.first_line(closed.start..end),
        };
        let kind = match closed.is_map {
            true => Kind::Map(entries(closed.children)?.into()),
            false => Kind::List(closed.children.into()),
        };
        let size = Size {
            values: self.total.values - closed.total_before.values,
            bytes: self.total.bytes - closed.total_before.bytes,
        };
        self.add(Measured { node: Node { span, kind }, size, height: closed.height }, closed.anchor)
    }

    /// The key whose value comes next.
    fn pending_key(&self) -> Option<&Node> {
        let parent = self.open.last().filter(|open| open.is_map && open.children.len() % 2 == 1)?;
        parent.children.last()
    }

    fn add(&mut self, mut measured: Measured, anchor: usize) -> Result<(), Diagnostic> {
        if let Some(key) = self.pending_key().filter(|_| measured.node.is_null()) {
            measured.node.span = key.span.clone();
        }
        if anchor != 0 {
            self.anchors.insert(anchor, measured.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(measured.height + 1);
                parent.children.push(measured.node);
            }
            None if measured.node.is_null() => {}
            None if self.root.is_none() => self.root = Some(measured.node),
            None => {
                return Err(Diagnostic::error("the file holds more than one YAML document")
                    .label(&measured.node.span, "the second one starts here")
                    .help("remove the `---` line above, or give each document its own file"));
            }
        }
        Ok(())
    }

    fn count(&mut self, size: Size, span: &Span) -> Result<(), Diagnostic> {
        self.total.values += size.values;
        self.total.bytes += size.bytes;
        if self.total.values <= MAX_VALUES && self.total.bytes <= MAX_TEXT_BYTES {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "with its aliases expanded, the file is over the limit of {MAX_VALUES} values or {} MiB",
            MAX_TEXT_BYTES >> 20
        ))
        .label(span, "the limit is passed here"))
    }

    fn check_depth(&self, height: usize, span: &Span) -> Result<(), Diagnostic> {
        if self.open.len() + height <= MAX_DEPTH {
            return Ok(());
        }
        Err(too_deep(span))
    }

    fn syntax_error(&self, error: &ScanError) -> Diagnostic {
        let start = error.marker().byte_offset().unwrap_or_default();
        let span = self.span(start..start);
        let diagnostic = Diagnostic::error(format!("invalid YAML: {}", error.info()))
            .label(&span, "reading stopped here");
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => too_deep(&span),
            ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabInIndentation => diagnostic.help("indent with spaces, not tabs"),
            _ => Diagnostic { help: paste_mistake(&self.source.text), ..diagnostic },
        }
    }

    /// Rendering slices the text by a span, so a span never leaves it or splits a character.
    fn span(&self, range: Range<usize>) -> Span {
        let text = &self.source.text;
        let [start, end] = [range.start, range.end].map(|at| text.floor_char_boundary(at));
        Span { source: self.source.clone(), range: start..end.max(start) }
    }

    fn first_line(&self, range: Range<usize>) -> Span {
        let mut span = self.span(range);
        let line = self.source.text[span.range.clone()].lines().next().unwrap_or_default();
        span.range.end = span.range.start + line.trim_end().len();
        span
    }
}

/// What copying from a web page leaves behind. Reading stops some lines after either.
fn paste_mistake(text: &str) -> Option<String> {
    text.lines().zip(1..).find_map(|(line, number)| {
        if line.starts_with("```") {
            return Some(format!("line {number} is a Markdown fence: remove it"));
        }
        let is_misplaced = line.contains(":\u{a0}") || line.starts_with('\u{a0}');
        is_misplaced.then(|| format!("line {number} has a no-break space: type a plain one"))
    })
}

fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::error(format!("values are nested deeper than the limit of {MAX_DEPTH} levels"))
        .label(span, "the limit is passed here")
}

fn is_plain(style: ScalarStyle, tag: Option<&Tag>, span: &Span) -> Result<bool, Diagnostic> {
    let Some(tag) = tag else { return Ok(matches!(style, ScalarStyle::Plain { .. })) };
    match (tag.core_suffix(), tag.original().as_str()) {
        (Some("int" | "float" | "bool" | "null"), _) => Ok(true),
        // `!unsafe` is Ansible's mark for text that is not Jinja.
        (Some(_), _) | (_, "!" | "!unsafe" | "!!timestamp" | "!!binary") => Ok(false),
        (None, name) => {
            Err(unknown_tag(name, span).help("put quotes around text that starts with `!`"))
        }
    }
}

/// Only the excerpt names it, as it may be a password that lacks its quotes.
fn unknown_tag(name: &str, span: &Span) -> Diagnostic {
    Diagnostic::error("unknown YAML tag").label(span, format!("`{name}` is on this value"))
}

/// Pairs keys with values. A map's own keys win over merged ones, and earlier merges over later.
fn entries(children: Vec<Node>) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut seen: HashMap<Arc<str>, Span> = HashMap::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let key = match key.kind {
            Kind::Scalar(Scalar { text, plain: true }) if &*text == "<<" => {
                merged.extend(merge_sources(&value)?);
                continue;
            }
            Kind::Scalar(Scalar { text, .. }) => Name { text, span: key.span },
            Kind::Null => {
                Name { text: key.span.source.text[key.span.range.clone()].into(), span: key.span }
            }
            Kind::List(_) | Kind::Map(_) => {
                return Err(Diagnostic::error(format!("a key cannot be {}", key.shape()))
                    .label(&key.span, "used as a key")
                    .help("put quotes around text that starts with `{{` or `[`"));
            }
        };
        if let Some(first) = seen.insert(key.text.clone(), key.span.clone()) {
            return Err(Diagnostic::error(format!("duplicate key `{key}`"))
                .label(&key.span, "given again here")
                .label(&first, "first given here"));
        }
        entries.push(Entry { key, value });
    }
    for entry in merged.iter().flat_map(|source| source.iter()) {
        if let Slot::Vacant(slot) = seen.entry(entry.key.text.clone()) {
            slot.insert(entry.key.span.clone());
            entries.push(entry.clone());
        }
    }
    Ok(entries)
}

fn merge_sources(value: &Node) -> Result<Vec<Arc<[Entry]>>, Diagnostic> {
    let sources = value.as_list().unwrap_or(std::slice::from_ref(value));
    let as_map = |source: &Node| match &source.kind {
        Kind::Map(entries) => Ok(entries.clone()),
        _ => Err(Diagnostic::error("the merge key `<<` takes a map or a list of maps")
            .label(&source.span, format!("this is {}", source.shape()))),
    };
    sources.iter().map(as_map).collect()
}
