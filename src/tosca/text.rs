//! `concat`, `join` and `token` (TOSCA 1.3, 4.3), worked out as far as their arguments are known.

use super::primitive::Primitive;
use super::term::Term;
use super::types::Schema;
use super::typing::{Context, Place, list_of, typed};
use crate::diagnostic::{Diagnostic, Span};
use crate::value::{Expr, Value};

pub fn concat<'t>(
    context: &mut dyn Context<'t>,
    parts: &[Term],
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    // A number is joined as it is written.
    let part = |part: &Term| match part.as_name() {
        Some(text) => Some(Expr::from(&*text)),
        None => argument(context, part, Primitive::String, "a part of `concat`", place),
    };
    let parts: Vec<Option<Expr>> = parts.iter().map(part).collect();
    let list = Box::new(list_of(parts.into_iter().collect::<Option<_>>()?));
    fold(context, Expr::Join { list, delimiter: Box::new("".into()) }, span, place)
}

pub fn join<'t>(
    context: &mut dyn Context<'t>,
    list: &Term,
    delimiter: Option<&Term>,
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let list = argument(context, list, Primitive::List, "the first argument of `join`", place);
    let delimiter = match delimiter {
        Some(term) => argument(context, term, Primitive::String, "the delimiter of `join`", place)?,
        None => "".into(),
    };
    fold(context, Expr::Join { list: Box::new(list?), delimiter: Box::new(delimiter) }, span, place)
}

pub fn token<'t>(
    context: &mut dyn Context<'t>,
    [text, separators, index]: [&Term; 3],
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let mut read =
        |term, primitive, what| argument(context, term, primitive, what, place).map(Box::new);
    let text = read(text, Primitive::String, "the text of `token`");
    let separators = read(separators, Primitive::String, "the separators of `token`");
    let index = read(index, Primitive::Integer, "the index of `token`");
    fold(context, Expr::Token { text: text?, separators: separators?, index: index? }, span, place)
}

fn argument<'t>(
    context: &mut dyn Context<'t>,
    term: &Term,
    primitive: Primitive,
    what: &str,
    place: Place<'_>,
) -> Option<Expr> {
    let (schema, subject) = (Schema::of(primitive), format!("{what} in {}", place.subject));
    let value = typed(context, term, place.inner(&schema).called(&subject))?;
    if value == Value::Null.into() {
        context.report().error(&term.span, format!("{subject} has no value"), "this is null");
        return None;
    }
    Some(value)
}

/// The literal that `expr` comes to, unless it reads an attribute.
pub fn fold<'t>(
    context: &mut dyn Context<'t>,
    expr: Expr,
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    if !expr.attributes().is_empty() {
        return Some(expr);
    }
    context.report().spend(joined_bytes(&expr), span)?;
    let cause = match expr.evaluate_early() {
        Ok(value) => return Some(value.into()),
        Err(_) if place.secret => "the arguments do not fit the function".into(),
        Err(cause) => cause.to_string(),
    };
    let error = Diagnostic::error(format!("cannot evaluate {}: {cause}", place.subject));
    context.report().push(error.label(span, "in this function"));
    None
}

/// What a `join` adds to its arguments, which grows with their product.
fn joined_bytes(expr: &Expr) -> usize {
    let Expr::Join { list, delimiter } = expr else { return 0 };
    let (Expr::Literal(list), Expr::Literal(delimiter)) = (&**list, &**delimiter) else { return 0 };
    let Value::List(items) = list.revealed() else { return 0 };
    items.len().saturating_mul(delimiter.as_str().map_or(0, str::len))
}
