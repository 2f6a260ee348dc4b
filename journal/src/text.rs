//! Bytes to text: UTF-8, or the encoding that a byte-order mark names. The mark is not part of the text.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

/// Bytes that are not valid in their encoding.
#[derive(Debug, thiserror::Error)]
#[error("it is not valid UTF-8 at byte {offset}")]
pub struct NotText {
    /// Of the first such byte in the decoded text.
    pub offset: usize,
    /// The text with U+FFFD in place of each.
    pub lossy: String,
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => Err(NotText { offset: text.find('\u{fffd}').unwrap_or_default(), lossy: text.into() }),
    }
}

pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    decode(bytes).unwrap_or_else(|error| error.lossy.into())
}

/// For input that is too long to hold. Invalid UTF-8 passes through, for the caller to reject.
pub fn decode_stream(input: impl Read) -> impl BufRead {
    BufReader::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
}

impl From<NotText> for io::Error {
    fn from(error: NotText) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_is_dropped() {
        for bytes in [&b"a\xc3\xa9"[..], b"\xef\xbb\xbfa\xc3\xa9", b"\xff\xfea\0\xe9\0", b"\xfe\xff\0a\0\xe9"] {
            assert_eq!(decode(bytes).unwrap(), "aé");
            assert_eq!(io::read_to_string(decode_stream(bytes)).unwrap(), "aé");
        }
        assert_eq!(decode(b"caf\xe9").unwrap_err().offset, 3);
    }
}
