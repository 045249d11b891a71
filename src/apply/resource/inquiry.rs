//! Probing modules' resources outside a run. Nothing is changed, in state or anywhere else.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Errand, Setback};
use crate::address::ResourceAddr;
use crate::apply::drive::{Course, Keys, Turn, drive};
use crate::apply::pass::Pass;
use crate::apply::{Ledger, Session};
use crate::plan::{Answer, Question};
use crate::resource::Deployment;
use crate::schedule::Dag;
use crate::state::{ResourceRecord, State, StateError, Store};

pub struct Inquiry<'a> {
    pub session: &'a Session,
    pub state: &'a State,
    /// The one whose hosts and files are meant.
    pub deployment: &'a Deployment,
    /// Where its files are saved, if it is the stored one.
    pub store: Option<&'a Store>,
}

pub struct Inspected {
    /// As it is now, as far as could be told.
    pub record: ResourceRecord,
    /// Whether its properties could be checked, or what went wrong.
    pub checked: Result<bool, String>,
}

impl Inquiry<'_> {
    pub async fn answer(
        &self,
        questions: &[Question],
    ) -> Result<BTreeMap<ResourceAddr, Answer>, StateError> {
        let subjects = Vec::from_iter(questions.iter().map(|it| (&it.address, &it.wanted)));
        self.each(&subjects, async |errand, at| {
            let Question { wanted, former, .. } = &questions[at];
            let answer = errand.answer(wanted, former.as_ref()).await;
            answer.unwrap_or_else(|setback| Answer::Failed(self.cause(setback)))
        })
        .await
    }

    pub async fn inspect(
        &self,
        subjects: &[(&ResourceAddr, &ResourceRecord)],
    ) -> Result<BTreeMap<ResourceAddr, Inspected>, StateError> {
        self.each(subjects, async |errand, at| {
            let mut record = subjects[at].1.clone();
            let checked = errand.inspect(&mut record).await.map_err(|it| self.cause(it));
            Inspected { record, checked }
        })
        .await
    }

    fn cause(&self, setback: Setback) -> String {
        match setback {
            Setback::Failed(_, failures) => self.session.mask(&failures[0].message),
            Setback::Stopped => "it was stopped".into(),
        }
    }

    async fn each<T>(
        &self,
        subjects: &[(&ResourceAddr, &ResourceRecord)],
        ask: impl AsyncFn(&Errand, usize) -> T,
    ) -> Result<BTreeMap<ResourceAddr, T>, StateError> {
        let &Self { session, state, deployment, store } = self;
        if subjects.is_empty() {
            return Ok(BTreeMap::new());
        }
        let ledger = Ledger::for_looking(store, state, session)?;
        session.learn_secrets(deployment, &state.records);
        let pass = Pass::new(session, &ledger, deployment, ledger.sources(&deployment.project)?);
        let mut dag = Dag::default();
        subjects.iter().for_each(|_| _ = dag.add_step());
        let (node, planned) = (&|step: usize| &subjects[step].0.node, &BTreeSet::new());
        let found = RefCell::new(BTreeMap::new());
        let step = async |turn: Turn| {
            let (address, record) = subjects[turn.step];
            let result = ask(&pass.errand("check", address, &record.kind, 0), turn.step).await;
            found.borrow_mut().insert(address.clone(), result);
            Ok(Keys::new())
        };
        drive(&pass, Course { dag: &dag, node, cost: &|_| 1, planned }, step).await;
        Ok(found.into_inner())
    }
}
