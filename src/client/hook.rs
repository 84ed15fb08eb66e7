//! What an agent's hooks run. It always succeeds, returns at once with no server, and prints only a user's verdict.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::connect::try_connect;
use super::hold::hold;
use crate::agents::{cli, read_asking, read_hook, registry, store};
use crate::protocol::message::{FromClient, HookEvent, Report};
use crate::protocol::{Provider, RunId};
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
    if let (Some(provider), Ok(run), Ok(told)) =
        (registry::named(provider), run.parse(), serde_json::from_slice(&payload))
    {
        pass_on(state.as_ref(), provider, run, &told);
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

fn pass_on(state: &Path, provider: Provider, run: RunId, payload: &Value) {
    if let Some(mut report) = read_hook(provider, run, payload) {
        if let (HookEvent::TurnEnded, None, Some(transcript)) = (report.event, &report.text, &report.transcript) {
            report.text = store::of(provider).reply_of_last_turn(transcript);
        }
        deliver(state, report);
    }
    if let Some(asking) = read_asking(provider, run, payload)
        && let Some(verdict) = hold(state, &asking, None)
        && let Some(output) = cli(provider).hook_output(payload, verdict)
    {
        // If the CLI no longer listens, its own dialog has decided.
        let _ = writeln!(io::stdout(), "{output}");
    }
}

pub fn deliver(state: &Path, mut report: Report) {
    report.sent_at = Some(jiff::Timestamp::now());
    let socket = Paths::socket_of(state);
    let is_fleeting = matches!(report.event, HookEvent::Usage | HookEvent::CallBegan | HookEvent::CallEnded);
    if tell(&socket, &FromClient::Report(Box::new(report.clone()))) || is_fleeting {
        return;
    }
    // A reply is the user's text, and does not go to disk.
    let wordless = Report { text: None, unanswered: None, draft: None, prompt: None, title: None, ..report };
    if spool(&Paths::spool_of(state), &wordless).is_ok() {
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
