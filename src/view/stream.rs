//! Standard output and error, in whatever state clouni's parent left them.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

/// Writes all of it, and waits if the stream is non-blocking and full.
pub fn write_patiently(mut stream: impl Write, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match patiently(|| stream.write(bytes))? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    patiently(|| stream.flush())
}

fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    loop {
        match attempt() {
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {
                std::thread::sleep(Duration::from_millis(5))
            }
            result => return result,
        }
    }
}

/// A line on stderr. A closed stream is no reason to abandon a deploy.
pub fn say(text: impl Display) {
    _ = write_patiently(io::stderr().lock(), format!("{text}\n").as_bytes());
}

/// JSON may hold DEL and the C1 controls as they are, but a terminal obeys those.
pub fn printable_json(json: impl Display) -> String {
    let mut text = String::new();
    for c in json.to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}' => text += &format!("\\u{:04x}", u32::from(c)),
            _ => text.push(c),
        }
    }
    text
}
