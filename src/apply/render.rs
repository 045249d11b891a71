//! Having Ansible evaluate the Jinja of a provider template, before anything is planned.

use super::Session;
use super::cloud::CALL_TIMEOUT;
use super::session::Play;
use crate::ansible::{Playbook, Sources};
use crate::value::{Map, Value};

/// Each piece comes with the value of its `item`. One that gives `omit` is null.
/// Fails with the position of the piece that is at fault, if that is known, and the cause.
pub async fn render(
    session: &Session,
    pieces: &[(&str, String)],
) -> Result<Vec<Value>, (Option<usize>, String)> {
    let folder = session.scratch().map_err(|error| (None, error.to_string()))?.join("jinja");
    let playbook = Playbook::of_jinja(pieces, session.orchestrator(Map::new()));
    let (playbook, sources) = (playbook.with_variables(&session.extra, None), &Sources::default());
    let play =
        Play { playbook, folder, sources, cluster: None, timeout: CALL_TIMEOUT, is_check: false };
    let played = session.play(play, drop).await;
    if let Some(failure) = played.report.all_failures().first() {
        let position = failure.task.as_ref().and_then(|name| name.parse().ok());
        return Err((position, session.mask(&failure.message)));
    }
    let facts = played.report.hosts.values().next().map(|host| &host.facts);
    let value = |position| facts?.get(&format!("piece{position}"))?.get("value").cloned();
    Ok((0..pieces.len()).map(|position| value(position).map_or_default(Value::from)).collect())
}
