//! Checkpoints: a journal's id, length and head as a small text, optionally signed with Ed25519.

use crate::{Error, Head, Proof, Seq};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

const TITLE: &str = "daicho-checkpoint";
const SECRET: &str = "daicho-secret-key";

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub journal: String,
    pub head: Head,
    signature: Option<[u8; 64]>,
}

/// How a sound chain differs from a checkpoint.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Departure {
    #[error("this is another journal: its id is {found}, and the checkpoint's is {expected}")]
    OtherJournal { found: String, expected: String },
    #[error("the tail is cut off: the journal ends at event {found}, and the checkpoint at {expected}")]
    CutOff { found: Seq, expected: Seq },
    #[error("the chain was rewritten at or before event {0}, whose hash is not the checkpoint's")]
    Rewritten(Seq),
    #[error("the checkpoint is not signed")]
    Unsigned,
    #[error("the checkpoint was not signed with that key, or was changed afterwards")]
    Forged,
}

pub struct SecretKey(SigningKey);

pub struct PublicKey(VerifyingKey);

/// The words of a text, whatever an editor, a mail program or a chat has put around them.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter(|line| !line.trim_start_matches(['\u{feff}', ' ', '>']).starts_with("```"));
    lines
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || "\u{feff}>".contains(c)))
        .filter(|it| !it.is_empty())
}

fn bytes<const N: usize>(what: &str, text: &str) -> Result<[u8; N], String> {
    let mut bytes = [0; N];
    hex::decode_to_slice(text, &mut bytes).map_err(|_| format!("{what} is not {} hex digits", 2 * N))?;
    Ok(bytes)
}

impl Checkpoint {
    pub fn new(journal: String, head: Head) -> Checkpoint {
        Checkpoint { journal, head, signature: None }
    }

    pub fn of(proof: &Proof) -> Checkpoint {
        Checkpoint::new(proof.journal.clone(), proof.head.clone())
    }

    /// What is signed.
    fn statement(&self) -> String {
        format!("{TITLE} 1\njournal {}\nlength {}\nhead {}\n", self.journal, self.head.seq, self.head.hash)
    }

    pub fn sign(&mut self, key: &SecretKey) {
        self.signature = Some(key.0.sign(self.statement().as_bytes()).to_bytes());
    }

    pub fn is_signed(&self) -> bool {
        self.signature.is_some()
    }

    pub fn check_signature(&self, key: &PublicKey) -> Result<(), Departure> {
        let signature = Signature::from_bytes(&self.signature.ok_or(Departure::Unsigned)?);
        key.0.verify_strict(self.statement().as_bytes(), &signature).map_err(|_| Departure::Forged)
    }

    /// `proof` must come from a verifier that noted this checkpoint's length.
    pub fn compare(&self, proof: &Proof) -> Result<(), Departure> {
        self.compare_with(&proof.journal, proof.head.seq, proof.noted.as_deref())
    }

    /// Compares with a journal of that id and length, which has `hash` at this checkpoint's length.
    pub fn compare_with(&self, journal: &str, length: Seq, hash: Option<&str>) -> Result<(), Departure> {
        match hash {
            _ if journal != self.journal => {
                Err(Departure::OtherJournal { found: journal.into(), expected: self.journal.clone() })
            }
            None => Err(Departure::CutOff { found: length, expected: self.head.seq }),
            Some(hash) if *hash != self.head.hash => Err(Departure::Rewritten(self.head.seq)),
            Some(_) => Ok(()),
        }
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.statement())?;
        self.signature.map_or(Ok(()), |signature| writeln!(f, "signature {}", hex::encode(signature)))
    }
}

impl FromStr for Checkpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Checkpoint, String> {
        let mut words = words(text);
        match (words.next(), words.next()) {
            (Some(TITLE), Some("1")) => {}
            (Some(TITLE), Some(other)) => return Err(format!("it is in format {other:.20}, and this daicho knows 1")),
            _ => return Err(format!("it does not start with `{TITLE} 1`")),
        }
        let mut fields = BTreeMap::new();
        for number in 1.. {
            let Some(key) = words.next() else { break };
            if key == TITLE {
                return Err("it holds several checkpoints; give one at a time".into());
            }
            if !["journal", "length", "head", "signature"].contains(&key) {
                return Err(format!("its key {number} is not one of journal, length, head and signature"));
            }
            if fields.insert(key, words.next().ok_or(format!("`{key}` has no value"))?).is_some() {
                return Err(format!("`{key}` is given twice"));
            }
        }
        let field = |key: &str| fields.get(key).copied().ok_or(format!("`{key}` is missing"));
        let length = field("length")?.parse().ok().filter(|length| *length > 0);
        let seq = Seq(length.ok_or("`length` is not a whole number from 1")?);
        Ok(Checkpoint {
            journal: field("journal")?.into(),
            head: Head { seq, hash: hex::encode(bytes::<32>("`head`", field("head")?)?) },
            signature: fields.get("signature").map(|text| bytes("`signature`", text)).transpose()?,
        })
    }
}

impl SecretKey {
    pub fn generate() -> crate::Result<SecretKey> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(Error::Random)?;
        Ok(SecretKey(SigningKey::from_bytes(&seed)))
    }

    /// What a key file holds. The label keeps a public key from being taken for it.
    pub fn reveal(&self) -> String {
        format!("{SECRET} {}\n", hex::encode(self.0.to_bytes()))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }
}

impl FromStr for SecretKey {
    type Err = String;

    fn from_str(text: &str) -> Result<SecretKey, String> {
        match Vec::from_iter(words(text))[..] {
            [SECRET, seed] => Ok(SecretKey(SigningKey::from_bytes(&bytes("the key", seed)?))),
            _ => Err(format!("it is not `{SECRET}` and a key")),
        }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0.as_bytes()))
    }
}

impl FromStr for PublicKey {
    type Err = String;

    fn from_str(text: &str) -> Result<PublicKey, String> {
        match Vec::from_iter(words(text))[..] {
            [SECRET, ..] => Err("it is the secret key".into()),
            [key] => {
                VerifyingKey::from_bytes(&bytes("it", key)?).map(PublicKey).map_err(|_| "it is no Ed25519 key".into())
            }
            _ => Err("it is not one word of 64 hex digits".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_holds_the_seed_of_rfc_8032() {
        let seed = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
        let key: SecretKey = format!("daicho-secret-key {seed}").parse().unwrap();
        assert_eq!(key.public().to_string(), "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a");
    }
}
