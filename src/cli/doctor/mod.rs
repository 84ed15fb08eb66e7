//! `doctor`: checks the set-up, and gives a fix for each finding. It starts no server, and changes nothing.

mod agents;
mod system;

use serde::Serialize;

use super::{Surroundings, print};
use crate::agents::registry;
use crate::host::programs;
use crate::protocol::Failure;
use crate::server::read_ledger;
use crate::terminal::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Warning,
    /// Something that the user has set up will not work.
    Problem,
}

#[derive(Debug, Serialize)]
struct Diagnosis {
    check: String,
    status: Verdict,
    detail: String,
    fix: Option<String>,
}

impl Diagnosis {
    fn ok(check: impl ToString, detail: impl ToString) -> Self {
        Self { check: check.to_string(), status: Verdict::Ok, detail: detail.to_string(), fix: None }
    }

    fn warning(check: impl ToString, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Verdict::Warning, fix: Some(fix.to_string()), ..Self::ok(check, detail) }
    }

    fn problem(check: impl ToString, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Verdict::Problem, ..Self::warning(check, detail, fix) }
    }

    fn lines(&self) -> String {
        let word = match self.status {
            Verdict::Ok => "ok",
            Verdict::Warning => "warning",
            Verdict::Problem => "PROBLEM",
        };
        let fix = self.fix.as_ref().map(|fix| format!("         fix: {}\n", printable(fix))).unwrap_or_default();
        let detail = printable(self.detail.lines().next().unwrap_or_default());
        format!("{word:<9}{}: {detail}\n{fix}", printable(&self.check))
    }
}

/// Fails if there is a problem.
pub fn run(context: &Surroundings) -> Result<u8, Failure> {
    let loaded = context.load_config();
    let ledger = read_ledger(&context.paths);
    let mut findings = system::terminal(&context.env);
    findings.push(match crate::config::check(&context.config, &registry::all()) {
        Ok(verdict) => Diagnosis::ok("config", verdict.trim_end()),
        Err(mistake) => Diagnosis::problem("config", mistake, "correct that line; \"orca-tui config check\" tries it"),
    });
    if loaded.is_err() {
        let detail = "it cannot be read, so the checks below take the default commands, variables and projects";
        findings.push(Diagnosis::warning("config", detail, "run doctor again once it is corrected"));
    }
    let config = loaded.unwrap_or_default();
    if let Some(shell) = &config.shell
        && programs::find(shell, &context.env, "/".as_ref()).is_none()
    {
        let detail = format!("{shell} is not a program, so panes get /bin/sh");
        findings.push(Diagnosis::problem("shell", detail, "install it, or correct shell in the config"));
    }
    findings.extend(agents::check(&config, &ledger.accounts, &context.env));
    if ledger.accounts_fault.is_some() {
        let detail = "their file cannot be read, so no saved account was checked";
        findings.push(Diagnosis::warning("accounts", detail, "mend the state files, and run doctor again"));
    } else {
        findings.extend(agents::projects(&config, &ledger.accounts));
    }
    if let Some(aside) = &ledger.accounts_set_aside {
        let detail = format!("their list was damaged, and is now {}; their folders are as they were", aside.display());
        findings.push(Diagnosis::problem("accounts", detail, "mend it and name it accounts.json again, or delete it"));
    }
    findings.extend(system::state_files(&context.paths));
    findings.push(system::logout(&context.paths, &context.env));
    let text = if context.json {
        format!("{:#}\n", serde_json::json!(findings))
    } else {
        findings.iter().map(Diagnosis::lines).collect()
    };
    print(text.as_bytes())?;
    let has_problem = findings.iter().any(|finding| finding.status == Verdict::Problem);
    Ok(u8::from(has_problem))
}
