//! Constraint clauses, and the filters made of them (TOSCA 1.3, 3.6.3 to 3.6.5).

use regex::RegexBuilder;

use super::Reader;
use super::function::is_call;
use crate::diagnostic::Diagnostic;
use crate::tosca::constraint::{Constraint, Operator};
use crate::tosca::primitive::Primitive;
use crate::tosca::service::{NodeFilter, PropertyFilter};
use crate::tosca::types::{CapabilityChoice, Kind};
use crate::yaml::{self, Entry, Name, Node};

const OPERATORS: [&str; 12] = [
    "equal",
    "greater_than",
    "greater_or_equal",
    "less_than",
    "less_or_equal",
    "in_range",
    "valid_values",
    "length",
    "min_length",
    "max_length",
    "pattern",
    "schema",
];
const MAX_PATTERN_BYTES: usize = 4 << 20;

/// Python Clouni writes `{parameter: FIELD, value: null}` for a lookup that it did not make.
fn with_markers_as_values(list: &Node) -> Node {
    let plain = |item: &Node| {
        let [_, _] = item.as_map()? else { return None };
        let (key, value) = (item.get("parameter")?.as_name()?, item.get("value")?.clone());
        Some(Node { span: item.span.clone(), kind: yaml::Kind::Map([Entry { key, value }].into()) })
    };
    let Some(items) = list.as_list() else { return list.clone() };
    let items = items.iter().map(|item| plain(item).unwrap_or_else(|| item.clone()));
    Node { span: list.span.clone(), kind: yaml::Kind::List(items.collect()) }
}

impl Reader<'_> {
    fn constraint(&mut self, Entry { key, value }: &Entry) -> Option<Constraint> {
        let mut operands = std::slice::from_ref(value);
        let operator = match &**key {
            "equal" => Operator::Equal,
            "greater_than" => Operator::GreaterThan,
            "greater_or_equal" => Operator::GreaterOrEqual,
            "less_than" => Operator::LessThan,
            "less_or_equal" => Operator::LessOrEqual,
            "in_range" => Operator::InRange,
            "valid_values" => Operator::ValidValues,
            "length" => Operator::Length,
            "min_length" => Operator::MinLength,
            "max_length" => Operator::MaxLength,
            "pattern" => self.pattern(value)?,
            "schema" => {
                let warning = Diagnostic::warning("a `schema` constraint is not checked");
                self.report.push(warning.label(&key.span, "any value passes"));
                return None;
            }
            _ => {
                self.report.unknown(key, format!("unknown constraint `{key}`"), OPERATORS);
                return None;
            }
        };
        match (&operator, value.as_list()) {
            (Operator::InRange, Some(ends @ [_, _])) => operands = ends,
            (Operator::ValidValues, Some(choices)) => operands = choices,
            (Operator::InRange, _) => {
                let message = "`in_range` takes a list of two values";
                self.report.error(&value.span, message, "expected `[LOWEST, HIGHEST]`");
                return None;
            }
            (Operator::ValidValues, None) => {
                self.expected(value, "`valid_values`", "a list");
                return None;
            }
            (Operator::Length | Operator::MinLength | Operator::MaxLength, _) => {
                self.count(value, &format!("`{key}`"))?;
            }
            _ => {}
        }
        let operands = self.terms(operands);
        Some(Constraint { keyword: key.clone(), span: value.span.clone(), operator, operands })
    }

    fn pattern(&mut self, node: &Node) -> Option<Operator> {
        let pattern = self.name(node, "a pattern")?;
        let anchored = format!("^(?:{})$", pattern.text);
        let cause = match RegexBuilder::new(&anchored).size_limit(MAX_PATTERN_BYTES).build() {
            Ok(regex) => return Some(Operator::Pattern(regex)),
            Err(cause) => cause.to_string(),
        };
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        // The standard's patterns are PCRE's, which has look-around and backreferences.
        let finding = match cause.contains("not supported") || cause.contains("size limit") {
            true => Diagnostic::warning("this pattern is not checked"),
            false => Diagnostic::error("the pattern is not a regular expression"),
        };
        self.report.push(finding.label(&node.span, cause));
        None
    }

    /// A constraint of `what`, if it makes sense for values of that type.
    pub(super) fn typed_constraint(
        &mut self,
        clause: &Entry,
        primitive: Primitive,
        what: &str,
    ) -> Option<Constraint> {
        let constraint = self.constraint(clause)?;
        constraint.check_type(primitive, what).map_err(|error| self.report.push(error)).ok()?;
        Some(constraint)
    }

    /// `name: value`, `name: clause` or `name: [clause, ...]`.
    pub(super) fn property_filter(&mut self, Entry { key, value }: &Entry) -> PropertyFilter {
        let is_clause = |node: &Node| node.as_map().is_some() && !is_call(node);
        let constraints = match (value.as_map(), value.as_list()) {
            (Some(clauses), _) if is_clause(value) => {
                clauses.iter().filter_map(|clause| self.constraint(clause)).collect()
            }
            (_, Some(items)) if items.iter().any(is_clause) => {
                let clauses = self.named_items(Some(value), "a list of constraints");
                clauses.into_iter().filter_map(|clause| self.constraint(clause)).collect()
            }
            _ => vec![self.equal_to(value)],
        };
        PropertyFilter { name: key.clone(), constraints }
    }

    pub(super) fn equal_to(&mut self, value: &Node) -> Constraint {
        let operands = vec![self.term(value)];
        let keyword = Name { text: "equal".into(), span: value.span.clone() };
        Constraint { keyword, span: value.span.clone(), operator: Operator::Equal, operands }
    }

    fn property_filters(&mut self, list: Option<&Node>) -> Vec<PropertyFilter> {
        let list = list.map(with_markers_as_values);
        let filters = self.named_items(list.as_ref(), "a filter's `properties`");
        filters.into_iter().map(|filter| self.property_filter(filter)).collect()
    }

    pub(super) fn node_filter(&mut self, node: &Node, what: &str) -> NodeFilter {
        let fields = self.fields(node, what, &["properties", "capabilities"]);
        let properties = self.property_filters(fields.get("properties"));
        let mut capabilities = Vec::new();
        for entry in self.named_items(fields.get("capabilities"), "a filter's `capabilities`") {
            let fields = self.fields(&entry.value, "a capability filter", &["properties"]);
            let filters = self.property_filters(fields.get("properties"));
            capabilities.push((self.capability_choice(&entry.key), filters));
        }
        NodeFilter { properties, capabilities }
    }

    pub(super) fn capability_choice(&self, name: &Name) -> CapabilityChoice {
        CapabilityChoice { name: name.clone(), type_id: self.find_type(Kind::Capability, name) }
    }
}
