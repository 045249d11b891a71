//! Constraint clauses (TOSCA 1.3, 3.6.3), and whether a value meets them.

use std::cmp::Ordering;
use std::fmt;

use regex::Regex;

use super::primitive::Primitive;
use super::term::Term;
use crate::diagnostic::{Diagnostic, Span};
use crate::value::Value;
use crate::yaml::Name;

pub const UNBOUNDED: &str = "UNBOUNDED";

#[derive(Clone, Debug)]
pub struct Constraint {
    /// The operator as it is written, such as `in_range`.
    pub keyword: Name,
    pub span: Span,
    pub operator: Operator,
    /// Two for `in_range`, any number for `valid_values`, and otherwise one.
    pub operands: Vec<Term>,
}

#[derive(Clone, Debug)]
pub enum Operator {
    Equal,
    GreaterThan,
    GreaterOrEqual,
    LessThan,
    LessOrEqual,
    InRange,
    ValidValues,
    Length,
    MinLength,
    MaxLength,
    /// Anchored at both ends.
    Pattern(Regex),
}

impl Constraint {
    /// Whether it makes sense for `what`, whose values are of type `primitive`.
    pub fn check_type(&self, primitive: Primitive, what: &str) -> Result<(), Diagnostic> {
        use Primitive::{Any, Boolean, List, Map, Range, String};
        let is_ordered = primitive.is_scalar() && primitive != Boolean;
        let (applies, takes_values) = match self.operator {
            Operator::Equal | Operator::ValidValues => (true, true),
            Operator::InRange => (is_ordered || primitive == Range, true),
            Operator::Length | Operator::MinLength | Operator::MaxLength => {
                (matches!(primitive, String | List | Map), false)
            }
            Operator::Pattern(_) => (primitive == String, false),
            _ => (is_ordered, true),
        };
        if !applies && primitive != Any {
            let (keyword, expectation) = (&self.keyword, primitive.expectation());
            let message = format!("`{keyword}` does not apply to {what}, which is {expectation}");
            return Err(Diagnostic::error(message).label(&keyword.span, "not for this type"));
        }
        if takes_values { self.check_operands(primitive, what) } else { Ok(()) }
    }

    fn check_operands(&self, primitive: Primitive, what: &str) -> Result<(), Diagnostic> {
        let is_range = matches!(self.operator, Operator::InRange);
        let primitive = match primitive {
            Primitive::Range if is_range => Primitive::Integer,
            scalar if scalar.is_scalar() => scalar,
            _ => return Ok(()),
        };
        let is_valid = |operand: &&Term| match operand.as_name() {
            Some(text) => primitive.read(&text).is_some() || is_range && &*text == UNBOUNDED,
            None => !operand.untyped().is_known(),
        };
        if let Some(wrong) = self.operands.iter().find(|operand| !is_valid(operand)) {
            let (keyword, expectation) = (&self.keyword, primitive.expectation());
            let message = format!("each value of `{keyword}` in {what} must be {expectation}");
            return Err(
                Diagnostic::error(message).label(&wrong.span, format!("expected {expectation}"))
            );
        }
        if is_range && !self.admits(&self.operands[0].untyped(), primitive) {
            let message = format!("`in_range` in {what} ends before it starts");
            return Err(Diagnostic::error(message).label(&self.span, "an empty range"));
        }
        Ok(())
    }

    /// Whether `value`, of type `primitive`, meets it. What is not yet known may.
    pub fn admits(&self, value: &Value, primitive: Primitive) -> bool {
        let operands: Vec<Value> = self.operands.iter().map(Term::untyped).collect();
        if !value.is_known() || !operands.iter().all(Value::is_known) {
            return true;
        }
        let value = value.revealed();
        let ordered = |wanted: fn(Ordering) -> bool| {
            operands.iter().all(|operand| compare(value, operand, primitive).is_some_and(wanted))
        };
        let sized = |wanted: fn(Ordering) -> bool| {
            let fits = |operand| compare(&length(value)?, operand, Primitive::Integer);
            operands.iter().all(|operand| fits(operand).is_some_and(wanted))
        };
        let listed = |value, primitive| operands.iter().any(|one| equal(value, one, primitive));
        match (&self.operator, value) {
            (Operator::Equal, _) => listed(value, primitive),
            (Operator::GreaterThan, _) => ordered(Ordering::is_gt),
            (Operator::GreaterOrEqual, _) => ordered(Ordering::is_ge),
            (Operator::LessThan, _) => ordered(Ordering::is_lt),
            (Operator::LessOrEqual, _) => ordered(Ordering::is_le),
            (Operator::InRange, Value::List(ends)) => {
                ends.iter().all(|end| within(end, &operands, primitive))
            }
            (Operator::InRange, _) => within(value, &operands, primitive),
            (Operator::ValidValues, Value::List(items)) => {
                listed(value, primitive) || items.iter().all(|item| listed(item, Primitive::Any))
            }
            (Operator::ValidValues, _) => listed(value, primitive),
            (Operator::Length, _) => sized(Ordering::is_eq),
            (Operator::MinLength, _) => sized(Ordering::is_ge),
            (Operator::MaxLength, _) => sized(Ordering::is_le),
            (Operator::Pattern(regex), _) => value.text().is_some_and(|text| regex.is_match(&text)),
        }
    }
}

/// What it asks for, to follow "must".
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, separator) = match self.operator {
            Operator::Equal => ("be", ""),
            Operator::GreaterThan => ("be greater than", ""),
            Operator::GreaterOrEqual => ("be at least", ""),
            Operator::LessThan => ("be less than", ""),
            Operator::LessOrEqual => ("be at most", ""),
            Operator::InRange => ("be between", " and "),
            Operator::ValidValues => ("be one of", ", "),
            Operator::Length => ("have a length of", ""),
            Operator::MinLength => ("have a length of at least", ""),
            Operator::MaxLength => ("have a length of at most", ""),
            Operator::Pattern(_) => ("match the pattern", ""),
        };
        let operands: Vec<String> =
            self.operands.iter().map(|operand| operand.untyped().to_string()).collect();
        write!(f, "{verb} {}", operands.join(separator))
    }
}

fn compare(left: &Value, right: &Value, primitive: Primitive) -> Option<Ordering> {
    primitive.compare(&left.text()?, &right.text()?)
}

fn equal(left: &Value, right: &Value, primitive: Primitive) -> bool {
    let alike = |left, right| equal(left, right, Primitive::Any);
    match (left.revealed(), right.revealed()) {
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| alike(a, b))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, a)| right.get(key).is_some_and(|b| alike(a, b)))
        }
        (left, right) => left == right || compare(left, right, primitive) == Some(Ordering::Equal),
    }
}

fn within(value: &Value, ends: &[Value], primitive: Primitive) -> bool {
    let [lower, upper] = ends else { return false };
    let at_most = |low: &Value, high: &Value| {
        high.as_str() == Some(UNBOUNDED)
            || compare(low, high, primitive).is_some_and(Ordering::is_le)
    };
    at_most(lower, value) && at_most(value, upper)
}

fn length(value: &Value) -> Option<Value> {
    let length = match value {
        Value::List(items) => items.len(),
        Value::Map(entries) => entries.len(),
        scalar => scalar.text()?.chars().count(),
    };
    length.try_into().ok().map(Value::Integer)
}
