//! Secrets in state are encrypted under a key that is kept outside the state folder.

use std::cell::OnceCell;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use chacha20poly1305::aead::{Aead, Generate, Key, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use serde_json::Value as Json;

use super::{StateError, create_private_dir};

/// How a secret [`Value`](crate::value::Value) is serialised.
const SECRET_TAG: &str = "$secret";
const NONCE_BYTES: usize = 24;

pub struct KeyFile {
    path: PathBuf,
    cipher: OnceCell<XChaCha20Poly1305>,
    /// Read secrets that the key does not open as having no value.
    pub may_lose_secrets: bool,
}

impl KeyFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, cipher: OnceCell::new(), may_lose_secrets: false }
    }

    /// Encrypts each secret in a JSON text.
    pub(super) fn seal(&self, text: String) -> Result<String, StateError> {
        rewrite_secrets(text, &|secret| {
            Ok(hex::encode(self.encrypt(secret.to_string().as_bytes())?).into())
        })
    }

    pub(super) fn open(&self, text: String) -> Result<String, StateError> {
        rewrite_secrets(text, &|sealed| {
            let sealed = sealed.as_str().and_then(|text| hex::decode(text).ok());
            let opened = self.decrypt(&sealed.unwrap_or_default())?;
            Ok(opened.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default())
        })
    }

    pub(super) fn encrypt(&self, secret: &[u8]) -> Result<Vec<u8>, StateError> {
        if !self.path.exists() {
            self.create().map_err(StateError::io(&self.path))?;
        }
        Ok(encrypt(self.cipher()?, secret))
    }

    /// `None` for a secret that is lost, and may be.
    pub(super) fn decrypt(&self, sealed: &[u8]) -> Result<Option<Vec<u8>>, StateError> {
        let opened = self.cipher().and_then(|cipher| {
            decrypt(cipher, sealed).ok_or_else(|| self.problem("does not open"))
        });
        if self.may_lose_secrets { Ok(opened.ok()) } else { opened.map(Some) }
    }

    fn cipher(&self) -> Result<&XChaCha20Poly1305, StateError> {
        if let Some(cipher) = self.cipher.get() {
            return Ok(cipher);
        }
        let text = fs::read_to_string(&self.path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.problem("would open, but it is missing"),
            _ => StateError::io(&self.path)(error),
        })?;
        let key = hex::decode(text.trim()).ok();
        let cipher = key.and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok());
        let cipher = cipher.ok_or_else(|| self.problem("would open, but it is damaged"))?;
        Ok(self.cipher.get_or_init(|| cipher))
    }

    fn create(&self) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        create_private_dir(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{}", hex::encode(Key::<XChaCha20Poly1305>::generate()))?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(&self.path) {
            // Another run made one first, and may have used it.
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                Err(failure.error)
            }
            _ => Ok(()),
        }
    }

    fn problem(&self, problem: &'static str) -> StateError {
        StateError::Key { path: self.path.clone(), problem }
    }
}

/// A fresh nonce, and then the ciphertext.
pub(super) fn encrypt(cipher: &XChaCha20Poly1305, secret: &[u8]) -> Vec<u8> {
    let nonce = XNonce::generate();
    let sealed = cipher.encrypt(&nonce, secret).expect("state is smaller than the cipher's limit");
    [&nonce[..], &sealed].concat()
}

pub(super) fn decrypt(cipher: &XChaCha20Poly1305, sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, rest) = sealed.split_first_chunk::<NONCE_BYTES>()?;
    cipher.decrypt(&XNonce::from(*nonce), rest).ok()
}

type Rewrite<'a> = &'a dyn Fn(&Json) -> Result<Json, StateError>;

fn rewrite_secrets(text: String, rewrite: Rewrite) -> Result<String, StateError> {
    fn visit(json: &mut Json, rewrite: Rewrite) -> Result<(), StateError> {
        match json {
            Json::Array(items) => items.iter_mut().try_for_each(|item| visit(item, rewrite)),
            Json::Object(entries) => entries.iter_mut().try_for_each(|(key, item)| {
                // A secret that was lost with its key is null.
                if key == SECRET_TAG && !item.is_null() {
                    rewrite(item).map(|new| *item = new)
                } else {
                    visit(item, rewrite)
                }
            }),
            _ => Ok(()),
        }
    }
    // Text that is not JSON is left for its reader to report.
    let parsed = text.contains(SECRET_TAG).then(|| super::store::from_json(&text).ok());
    let Some(mut json) = parsed.flatten() else { return Ok(text) };
    visit(&mut json, rewrite)?;
    Ok(json.to_string())
}
