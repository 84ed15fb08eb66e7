//! The product's main job, from logging in to coming back after a power cut.

use super::Real;
use super::sshd::Sshd;
use crate::host::Host;
use crate::world::{is_alive, until_eq};

const DOTFILE: &str = r#"
[[session]]
name = "api"
cwd = "~/a project"
[[session.window]]
panes = [
  { name = "one", agent = "claude", args = ["--permission-mode", "manual"] },
  { name = "two", agent = "claude", args = ["--permission-mode", "manual", "--model", "sonnet"] },
  { name = "three", agent = "codex", args = ["--search"] },
  { name = "shell" },
]
"#;
const AGENTS: [(&str, &str); 3] = [("one", "claude"), ("two", "claude"), ("three", "codex")];

pub fn log_in(sshd: &Sshd, real: &Real, cols: u16, rows: u16) -> Host {
    let options = "-t -F /dev/null -i user_key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error 127.0.0.1 -p";
    let host = Host::run(real.program("ssh").args(options.split(' ')).arg(sshd.port.to_string()), cols, rows);
    host.shows("$");
    host
}

fn log_in_and_attach(sshd: &Sshd, real: &Real) -> Host {
    let host = log_in(sshd, real, 200, 60);
    host.send("orca-tui\r");
    host
}

fn status_lines(host: &Host, expected: [&str; 3]) {
    let shown = || {
        let screen = host.screen();
        let lines = screen
            .lines()
            .flat_map(|line| line.split(['┬', '┼']))
            .filter(|part| part.contains(" · c") && part.contains('%'));
        lines
            .map(|line| {
                line.split([' ', '·', '─', '━', '═'])
                    .filter(|word| !word.is_empty())
                    .skip(2)
                    .take(3)
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect::<Vec<_>>()
    };
    until_eq(shown, expected);
}

#[test]
#[ignore = "needs the real claude, codex and sshd; .ci/run runs it"]
fn kept_agents_come_back_on_their_accounts_after_a_cut_link_and_a_power_cut() {
    let real = Real::new(DOTFILE);
    real.ok("kill-server");
    let sshd = Sshd::start(&real);

    let host = log_in_and_attach(&sshd, &real);
    status_lines(&host, ["claude a follows", "claude a follows", "codex a follows"]);
    for (name, provider) in AGENTS {
        real.wait(name, "idle");
        host.send(format!("\x1b[200~first {name}\x1b[201~\r"));
        real.wait(name, "done");
        assert_eq!(real.turns(provider).pop().unwrap(), format!("a: first {name}"));
        if name != "two" {
            host.chord("k");
        }
        host.chord("o");
    }
    status_lines(&host, ["claude a kept", "claude a follows", "codex a kept"]);

    let pids = real.column("panes", "/pid");
    drop(host);
    until_eq(|| real.column("ls", "/attached"), [0]);
    let host = log_in_and_attach(&sshd, &real);
    status_lines(&host, ["claude a kept", "claude a follows", "codex a kept"]);
    host.shows("reply from a to: first three");
    assert!(real.column("panes", "/pid") == pids && pids.iter().all(is_alive));

    let layout =
        || ["/id", "/name", "/cols", "/rows", "/cwd", "/agent/conversation"].map(|field| real.column("panes", field));
    let before = layout();
    real.select_both("b");
    real.power_cut();
    drop(host);
    let host = log_in_and_attach(&sshd, &real);
    status_lines(&host, ["claude a kept", "claude b follows", "codex a kept"]);
    assert_eq!(layout(), before);
    for ((name, provider), (login, argument)) in
        AGENTS.into_iter().zip([("a", "manual"), ("b", "sonnet"), ("a", "--search")])
    {
        assert_eq!(real.turn(provider, name, "second"), format!("{login}: first {name}, second"));
        let process = format!("/proc/{}", real.pane(name)["pid"]);
        assert!(real.read(format!("{process}/cmdline")).contains(argument));
        assert_eq!(std::fs::read_link(format!("{process}/cwd")).unwrap(), real.path("a project"));
    }

    host.chord("q2\x02K");
    status_lines(&host, ["claude a kept", "claude b follows", "codex a follows"]);
    real.ok("restart -t three");
    assert_eq!(real.turn("codex", "three", "third"), "b: first three, second, third");
}
