//! What an agent's hooks run. It prints nothing, always succeeds, and returns at once even with no server.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::connect::try_connect;
use crate::agents::read_hook;
use crate::protocol::Provider;
use crate::protocol::message::{FromClient, HookEvent, Report};
use crate::store::{Paths, create_private_file};

const MAX_PAYLOAD_BYTES: u64 = 15 << 20;
/// A server that has not answered by then has the report in its queue.
const ANSWER_PATIENCE: Duration = Duration::from_millis(200);
const MAX_SPOOLED: usize = 1000;

/// Takes the state folder, the launch's token and the provider, and then the user's own status line command if any.
pub fn main(args: &[String]) {
    let mut payload = Vec::new();
    // A hook has nobody to tell: what it printed would reach the agent. A payload that is cut short makes no report.
    let _ = io::stdin().take(MAX_PAYLOAD_BYTES).read_to_end(&mut payload);
    let [state, run, provider, own_status_line @ ..] = args else { return };
    let read = || read_hook(Provider::named(provider)?, run.parse().ok()?, &serde_json::from_slice(&payload).ok()?);
    if let Some(report) = read() {
        deliver(state.as_ref(), report);
    }
    if let [command, ..] = own_status_line
        && let Ok(mut child) = Command::new("/bin/sh").args(["-c", command]).stdin(Stdio::piped()).spawn()
    {
        if let Some(mut stdin) = child.stdin.take() {
            // It need not read its input.
            let _ = stdin.write_all(&payload);
        }
        let _ = child.wait();
    }
}

pub fn deliver(state: &Path, report: Report) {
    let socket = Paths::socket_of(state);
    if tell(&socket, &FromClient::Report(report.clone())) || report.event == HookEvent::Usage {
        return;
    }
    // A reply is the user's text, and does not go to disk.
    if spool(&Paths::spool_of(state), &Report { text: None, unanswered: None, draft: None, ..report }).is_ok() {
        // A server may have started, and looked in the spool, since the first try.
        tell(&socket, &FromClient::Spooled);
    }
}

/// Returns whether a server has the message.
fn tell(socket: &Path, message: &FromClient) -> bool {
    let Ok(Some(mut stream)) = try_connect(socket) else { return false };
    // These fail only if the server has hung up, and then nothing waits.
    let _ = stream.set_read_timeout(Some(ANSWER_PATIENCE));
    let _ = stream.set_write_timeout(Some(ANSWER_PATIENCE * 10));
    if !super::send(&stream, message) {
        return false;
    }
    if *message == FromClient::Spooled {
        return true;
    }
    match stream.read(&mut [0; 64]) {
        Ok(length) => length > 0,
        Err(error) => matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted),
    }
}

fn spool(folder: &Path, report: &Report) -> io::Result<()> {
    // A state folder that has been deleted is not made again.
    if !folder.parent().is_some_and(Path::is_dir)
        || folder.read_dir().is_ok_and(|spooled| spooled.count() >= MAX_SPOOLED)
    {
        return Err(io::ErrorKind::QuotaExceeded.into());
    }
    let unfinished = folder.join(format!("{:020}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id()));
    create_private_file(&unfinished)?.write_all(&serde_json::to_vec(report)?)?;
    std::fs::rename(&unfinished, unfinished.with_added_extension("report"))
}
