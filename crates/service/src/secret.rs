//! The one secret that the services share, and the keys derived from it.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

const MIN_LENGTH: usize = 16;

#[derive(Clone)]
pub struct Secret([u8; 32]);

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("{0} must hold at least {MIN_LENGTH} characters. `openssl rand -hex 32` makes a good secret.")]
    TooShort(String),
    #[error("Cannot read or create the secret in {}: {source}.", path.display())]
    File { path: PathBuf, source: io::Error },
}

impl Secret {
    pub fn new(material: &[u8]) -> Self {
        Self(blake3::derive_key("brocket root secret", material))
    }

    /// The value of `BROCKET_SECRET` when `configured` has it, or else the file `secret` in the data
    /// folder, which is made if it is missing.
    pub fn load(configured: Option<&str>, data_dir: &Path) -> Result<Self, SecretError> {
        let (origin, text) = match configured {
            Some(text) => ("BROCKET_SECRET".to_owned(), text.to_owned()),
            None => {
                let path = data_dir.join("secret");
                let origin = path.display().to_string();
                (origin, read_or_create(&path).map_err(|source| SecretError::File { path, source })?)
            }
        };
        let text = text.trim();
        if text.len() < MIN_LENGTH { Err(SecretError::TooShort(origin)) } else { Ok(Self::new(text.as_bytes())) }
    }

    /// A key for one purpose, which says nothing about the keys for others.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        blake3::keyed_hash(&self.0, purpose.as_bytes()).into()
    }

    /// Encrypts with AES-256-GCM. The result opens only with the same `context`.
    pub fn seal(&self, context: &str, plain: &str) -> String {
        let nonce = random::<NONCE_LEN>();
        let mut sealed = plain.as_bytes().to_vec();
        self.cipher()
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut sealed)
            .expect("AES-GCM takes any text that fits in memory");
        URL_SAFE_NO_PAD.encode([&nonce, sealed.as_slice()].concat())
    }

    /// `None` when the secret or the context differs, or the text was changed.
    pub fn unseal(&self, context: &str, sealed: &str) -> Option<String> {
        let mut bytes = URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let plain = self.cipher().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(context), rest).ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }

    fn cipher(&self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &self.derive("encryption")).expect("the key has 32 bytes"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(***)")
    }
}

/// 256 random bits, safe in a URL and a cookie.
pub fn random_token() -> String {
    URL_SAFE_NO_PAD.encode(random::<32>())
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel supplies random bytes");
    bytes
}

fn read_or_create(path: &Path) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        found => return found,
    }
    // Services may start together. Linking a finished file lets one of them win, and nobody reads half a secret.
    let draft = path.with_extension(uuid::Uuid::new_v4().to_string());
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    let linked =
        writeln!(file, "{}", random_token()).and_then(|()| file.sync_all()).and_then(|()| fs::hard_link(&draft, path));
    fs::remove_file(&draft)?;
    match linked {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => fs::read_to_string(path),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_sealed_text_opens_only_unchanged_and_with_its_secret_and_context() {
        let secret = Secret::new(b"one");
        let sealed = secret.seal("here", "sk-1");
        assert_eq!(secret.unseal("here", &sealed).unwrap(), "sk-1");
        assert_ne!(sealed, secret.seal("here", "sk-1"));
        assert_eq!(secret.unseal("there", &sealed), None);
        assert_eq!(Secret::new(b"two").unseal("here", &sealed), None);
        assert!((0..sealed.len()).all(|end| secret.unseal("here", &sealed[..end]).is_none()));
    }

    #[test]
    fn services_that_start_together_agree_on_one_private_secret() {
        let folder = tempfile::tempdir().unwrap();
        let load = || Secret::load(None, folder.path()).unwrap().0;
        let loaded =
            std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(load)).map(|thread| thread.join().unwrap()));
        assert_eq!(loaded, [load(); 8]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_eq!(folder.path().join("secret").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(matches!(Secret::load(Some("short"), folder.path()), Err(SecretError::TooShort(_))));
    }
}
