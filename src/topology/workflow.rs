//! Imperative workflows and policy triggers, ready to run.

use indexmap::IndexMap;

use super::model::Operation;
use crate::address::NodeName;
use crate::diagnostic::{Diagnostics, Span};
use crate::tosca::constraint::Constraint;
use crate::tosca::primitive::Primitive;
use crate::value::{AttributeRef, EvalError, Expr, Scope, Value};

/// What keeps a workflow or a trigger from running, such as a missing input, blocks no deploy.
pub type Runnable<T> = Result<T, Diagnostics>;

#[derive(Debug)]
pub struct Workflow {
    pub name: String,
    pub span: Span,
    /// It starts only if each holds.
    pub preconditions: Vec<Guard>,
    /// They form no cycle. A step that no other names starts at once; any other waits for all
    /// that name it (TOSCA 1.3, 7.3.2).
    pub steps: IndexMap<String, Step>,
}

#[derive(Debug)]
pub struct Step {
    pub span: Span,
    /// The nodes that it is for, with groups expanded. One whose condition fails is passed over.
    pub targets: Vec<Guard>,
    /// Run in turn.
    pub activities: Vec<Activity>,
    pub on_success: Vec<String>,
    pub on_failure: Vec<String>,
}

/// A condition, to be judged for each instance of a node.
#[derive(Debug)]
pub struct Guard {
    pub node: NodeName,
    pub condition: Condition,
}

#[derive(Debug)]
pub enum Activity {
    /// One for each target that implements the operation.
    Call(Vec<Call>),
    SetState {
        /// The `state` of each target, or of its relationships.
        attributes: Vec<AttributeRef>,
        state: String,
    },
    /// The orchestrator's own way of deploying or deleting the step's targets.
    Delegate(Lifecycle),
    /// Once for the whole step, with its inputs filled in.
    Inline(Workflow),
}

#[derive(Debug)]
pub struct Call {
    pub node: NodeName,
    /// For an operation of one of the node's relationships, its position among them.
    pub relationship: Option<usize>,
    /// With the activity's inputs and the step's `operation_host` applied.
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifecycle {
    Deploy,
    Undeploy,
}

#[derive(Debug)]
pub struct Trigger {
    pub name: String,
    pub policy: String,
    pub event: String,
    pub action: Runnable<Step>,
    /// Its condition names something that is no attribute of its targets, such as a metric, so
    /// whoever sends the event must judge it.
    pub has_unchecked_condition: bool,
}

#[derive(Debug)]
pub enum Condition {
    /// With no parts, it holds.
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Assert(Assertion),
}

#[derive(Debug)]
pub struct Assertion {
    pub span: Span,
    pub value: Expr,
    pub(super) primitive: Primitive,
    pub(super) constraints: Vec<Constraint>,
}

impl Condition {
    /// An attribute with no value meets no constraint.
    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, EvalError> {
        let each = |parts: &[Self]| -> Result<Vec<bool>, EvalError> {
            parts.iter().map(|part| part.holds(scope)).collect()
        };
        Ok(match self {
            Self::All(parts) => !each(parts)?.contains(&false),
            Self::Any(parts) => each(parts)?.contains(&true),
            Self::Not(inner) => !inner.holds(scope)?,
            Self::Assert(Assertion { value, primitive, constraints, .. }) => {
                match value.evaluate(scope) {
                    Ok(Value::Null | Value::Unknown) | Err(EvalError::Unset { .. }) => false,
                    Ok(value) => constraints.iter().all(|it| it.admits(&value, *primitive)),
                    Err(error) => return Err(error),
                }
            }
        })
    }
}
