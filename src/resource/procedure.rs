//! What `clouni run` carries out: a workflow, the action of a trigger, or one operation.

use std::fmt;

use super::Operation;
use crate::address::NodeName;
use crate::value::{AttributeRef, EvalError, Scope};

#[derive(Debug, Default)]
pub struct Procedure {
    pub name: String,
    pub preconditions: Vec<Guard>,
    /// They form no cycle.
    pub steps: Vec<ProcedureStep>,
}

#[derive(Debug, Default)]
pub struct ProcedureStep {
    /// An instance for which its node's condition fails is passed over.
    pub targets: Vec<Guard>,
    pub activities: Vec<Activity>,
    /// Positions among the procedure's steps.
    pub on_success: Vec<usize>,
    pub on_failure: Vec<usize>,
}

pub type Test = Box<dyn Fn(&dyn Scope) -> Result<bool, EvalError>>;

/// A condition, judged for each instance of a node.
pub struct Guard {
    pub node: NodeName,
    pub holds: Test,
}

#[derive(Debug)]
pub enum Activity {
    /// Each operation with the node that runs it.
    Call(Vec<(NodeName, Operation)>),
    SetState {
        attributes: Vec<AttributeRef>,
        state: String,
    },
    Deploy,
    Undeploy,
    Inline(Procedure),
}

impl Guard {
    pub fn always(node: NodeName) -> Self {
        Self { node, holds: Box::new(|_| Ok(true)) }
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Guard").field(&self.node).finish()
    }
}

impl Procedure {
    /// Those of inline procedures too.
    pub fn calls_mut(&mut self) -> Vec<&mut (NodeName, Operation)> {
        let activities = self.steps.iter_mut().flat_map(|step| &mut step.activities);
        let calls = activities.flat_map(|activity| match activity {
            Activity::Call(calls) => calls.iter_mut().collect(),
            Activity::Inline(procedure) => procedure.calls_mut(),
            _ => Vec::new(),
        });
        calls.collect()
    }
}
