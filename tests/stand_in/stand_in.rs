//! Stands in for `claude`, `codex` or a `probe`, by the name that it is called with.
//!
//! Files in its home steer it: `login` (who is signed in), `usage` (a percentage), `limited` (every turn hits the
//! limit), `refuses` (no resume works) and `stuck` (signing out fails). It logs each start and turn to `~/agents.log`.

mod agent;
mod requests;

use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use serde_json::{Value, json};

struct Cli {
    is_claude: bool,
    home: PathBuf,
    args: Vec<String>,
}

fn user_home() -> PathBuf {
    env::var("HOME").unwrap().into()
}

fn append(path: &Path, bytes: &[u8]) {
    fs::OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(bytes).unwrap();
}

fn show(text: &str) {
    print!("{text}");
    std::io::stdout().flush().unwrap();
}

fn main() {
    let mut args: Vec<String> = env::args().collect();
    let program = args.remove(0);
    let name = program.rsplit('/').next();
    if name == Some("probe") {
        probe(&args[0], args.get(1).map_or("", String::as_str));
        return;
    }
    let is_claude = name == Some("claude");
    let (variable, folder) = if is_claude { ("CLAUDE_CONFIG_DIR", ".claude") } else { ("CODEX_HOME", ".codex") };
    let cli = Cli { is_claude, home: env::var(variable).map_or(user_home().join(folder), PathBuf::from), args };
    let mut words: Vec<&str> = cli.args.iter().map(String::as_str).collect();
    if let ["--settings", _, "auth" | "-p", ..] = words[..] {
        words.drain(..2);
    }
    let succeeded = match words[..] {
        ["--version"] => {
            println!("stand-in 0.0.1");
            true
        }
        ["auth" | "login", "status"] => cli.status(),
        ["auth", "login", name] | ["login", "--device-auth", name] => cli.sign_in(name),
        ["auth", "login"] | ["login", "--device-auth"] => {
            show("Who are you? ");
            let name = std::io::stdin().lines().next().unwrap().unwrap();
            cli.sign_in(&name)
        }
        ["auth", "logout"] | ["logout"] => cli.sign_out(),
        ["app-server"] | ["-p", "--input-format", ..] => cli.serve(),
        [.., "--permission-prompt-tool", "stdio"] => agent::chat(&cli),
        ["mcp" | "exec" | "-p", ..] => {
            println!("{} as {}", words.join(" "), cli.login().unwrap_or_default());
            true
        }
        _ => agent::run(&cli),
    };
    if !succeeded {
        process::exit(1);
    }
}

/// Writes `output`, and then logs what it reads, and each SIGWINCH to a second file.
fn probe(log: &str, output: &str) {
    crossterm::terminal::enable_raw_mode().unwrap();
    let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGWINCH]).unwrap();
    let resizes = format!("{log}.winch");
    std::thread::spawn(move || {
        for _ in signals.forever() {
            append(resizes.as_ref(), b".");
        }
    });
    show(&format!("{output}ready"));
    let mut bytes = vec![0; 1 << 16];
    while let Ok(length @ 1..) = std::io::stdin().read(&mut bytes) {
        append(log.as_ref(), &bytes[..length]);
    }
}

impl Cli {
    /// The argument that follows a flag.
    fn after(&self, flag: &str) -> Option<String> {
        let at = self.args.iter().position(|arg| arg == flag)?;
        Some(self.args[at + 1].clone())
    }

    fn login(&self) -> Option<String> {
        if self.is_claude {
            for name in ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"] {
                if let Ok(key) = env::var(name) {
                    return Some(key);
                }
            }
        }
        fs::read_to_string(self.home.join("login")).ok()
    }

    /// As `nobody` it fails, though it has written the login.
    fn sign_in(&self, name: &str) -> bool {
        let is_written = fs::write(self.home.join("login"), name).is_ok();
        is_written && name != "nobody"
    }

    fn sign_out(&self) -> bool {
        if self.home.join("stuck").exists() {
            return false;
        }
        fs::remove_file(self.home.join("login")).is_ok()
    }

    fn email(&self) -> Option<String> {
        self.login().map(|name| format!("{name}@example.com"))
    }

    fn used(&self) -> Option<f64> {
        fs::read_to_string(self.home.join("usage")).ok()?.parse().ok()
    }

    fn resets_at(&self) -> i64 {
        let fixed = fs::read_to_string(self.home.join("resets_at")).ok().and_then(|text| text.parse().ok());
        fixed.unwrap_or(jiff::Timestamp::now().as_second() + 3600)
    }

    fn status(&self) -> bool {
        println!("{}", json!({"loggedIn": self.login().is_some(), "email": self.email(), "subscriptionType": "max"}));
        self.login().is_some()
    }

    /// Answers both providers' structured protocols, as far as accounts go.
    fn serve(&self) -> bool {
        for line in std::io::stdin().lock().lines() {
            let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let limits = self.used().map(|used| json!({"utilization": used, "usedPercent": used, "windowDurationMins": 300, "resetsAt": self.resets_at()}));
            let result = json!({"account": {"email": self.email()}, "rateLimits": {"primary": limits}, "rate_limits": {"five_hour": limits}});
            println!(
                "{}",
                json!({"id": request["id"], "result": result, "response": {"request_id": request["request_id"], "response": result}})
            );
        }
        true
    }
}
