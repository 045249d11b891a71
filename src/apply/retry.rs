//! Which of a cloud's failures are worth another try, and after how long.

use std::time::Duration;

use super::Stop;

const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// Modules report only text. These are the SDKs' words, each with how often it is tried again.
/// A request that timed out is not among them: the cloud may still be working on it.
const PASSING: [(&str, u32); 21] = [
    ("Connection refused", 2),
    ("Could not connect to the endpoint", 2),
    ("Connection aborted", 5),
    ("Connection reset", 5),
    ("Connection was closed", 5),
    ("closed connection without response", 5),
    ("Too Many Requests", 6),
    ("RequestLimitExceeded", 6),
    ("(AnotherOperationInProgress)", 6),
    ("(RetryableError)", 6),
    ("(PreconditionFailed)", 3),
    ("Internal Server Error", 3),
    ("Bad Gateway", 5),
    ("Service Unavailable", 5),
    ("Gateway Timeout", 3),
    ("Exception: 429", 6),
    ("Exception: 50", 3),
    ("rateLimitExceeded", 6),
    ("resourceNotReady", 6),
    ("'code': 50", 3),
    // How `google.cloud` fails at reporting a broken connection.
    ("'ConnectionError' object has no attribute 'message'", 3),
];

#[derive(Default)]
pub(super) struct Backoff {
    retries: u32,
}

impl Backoff {
    /// Waits, each time twice as long, and says whether to try again after this failure.
    pub async fn allows(&mut self, failure: &str, stop: &Stop) -> bool {
        let most =
            PASSING.iter().find(|(sign, _)| failure.contains(sign)).map_or(0, |&(_, most)| most);
        if self.retries >= most {
            return false;
        }
        let pause = FIRST_PAUSE * 2u32.pow(self.retries);
        self.retries += 1;
        stop.unless_stopped(tokio::time::sleep(pause)).await.is_some()
    }
}
