//! The server's standard input and output. The library drops a line that is not JSON in silence, so the lines pass
//! through here, where such a one gets its parse error.

use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use serde::de::IgnoredAny;
use serde_json::json;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

pub struct Relay {
    /// Set once the client has closed the server's input.
    pub is_closed: Arc<AtomicBool>,
    replies: JoinHandle<io::Result<()>>,
}

/// The lock keeps the lines of two threads apart.
fn reply(line: &[u8]) -> io::Result<()> {
    io::stdout().lock().write_all(&[line, b"\n"].concat())
}

fn pass_requests(mut server: &UnixStream) -> io::Result<()> {
    let (mut input, mut is_line_start) = (io::stdin().lock(), true);
    loop {
        let mut piece = Vec::new();
        if input.by_ref().take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut piece)? == 0 {
            return Ok(());
        }
        // A longer line goes on in pieces, for the library to refuse.
        let is_line_end = piece.ends_with(b"\n");
        let text = piece.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&piece).trim_ascii();
        let is_checked = is_line_start && is_line_end && !text.is_empty();
        match is_checked.then(|| serde_json::from_slice::<IgnoredAny>(text)) {
            Some(Err(cause)) => {
                let error =
                    json!({"code": rmcp::model::ErrorCode::PARSE_ERROR, "message": format!("not JSON: {cause}")});
                reply(json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string().as_bytes())?;
            }
            _ => server.write_all(&piece)?,
        }
        is_line_start = is_line_end;
    }
}

impl Relay {
    /// Also gives the stream that the library serves.
    pub fn start() -> io::Result<(Relay, UnixStream)> {
        let ((requests, served), is_closed) = (UnixStream::pair()?, Arc::new(AtomicBool::new(false)));
        served.set_nonblocking(true)?;
        let (replies, closed) = (BufReader::new(requests.try_clone()?), is_closed.clone());
        thread::spawn(move || {
            let passed = pass_requests(&requests);
            closed.store(true, Ordering::Relaxed);
            passed.and(requests.shutdown(Shutdown::Write))
        });
        let replies = thread::spawn(|| replies.split(b'\n').try_for_each(|line| reply(&line?)));
        Ok((Relay { is_closed, replies }, served))
    }

    /// Waits until the last reply is written. The served stream must have been dropped.
    pub fn finish(self) {
        // A client that no longer reads has nothing left to be told.
        let _ = self.replies.join();
    }
}
