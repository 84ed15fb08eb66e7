//! The product's main job, from logging in to coming back after a power cut.

use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::Value;

use super::{Real, Service};
use crate::host::Host;
use crate::world::{World, family, is_alive, signal, until_eq};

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

struct Sshd {
    port: u16,
    daemon: Service,
}

impl Sshd {
    /// Whoever logs in gets a shell, or their command, in the scratch home, and nothing of the real one.
    fn start(real: &World) -> Self {
        for key in ["host_key", "user_key"] {
            assert!(
                real.program("ssh-keygen")
                    .args(["-q", "-t", "ed25519", "-N", "", "-f", key])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let env: Vec<String> = real.env.iter().map(|(name, value)| format!("'{name}={value}'")).collect();
        let (home, port) =
            (real.home.display(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        real.write(
            "login",
            &format!("cd {home} && exec env -i {} sh -c \"${{SSH_ORIGINAL_COMMAND:-sh}}\"", env.join(" ")),
        );
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {home}/host_key\nAuthorizedKeysFile {home}/user_key.pub\nPidFile none\n\
             StrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={home}\nForceCommand /bin/sh {home}/login\n"
        );
        real.write("sshd_config", &settings);
        let daemon =
            Service(real.program("/usr/sbin/sshd").args(["-D", "-f"]).arg(real.path("sshd_config")).spawn().unwrap());
        until_eq(|| TcpStream::connect(("127.0.0.1", port)).is_ok(), true);
        Self { port, daemon }
    }

    fn log_in_and_attach(&self, real: &Real) -> Host {
        let options = "-t -F /dev/null -i user_key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error 127.0.0.1 -p";
        let host = Host::run(real.program("ssh").args(options.split(' ')).arg(self.port.to_string()), 200, 60);
        host.shows("$");
        host.send("orca-tui\r");
        host
    }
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
                line.split([' ', '·', '─', '━'])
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

    let host = sshd.log_in_and_attach(&real);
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
    let host = sshd.log_in_and_attach(&real);
    status_lines(&host, ["claude a kept", "claude a follows", "codex a kept"]);
    host.shows("reply from a to: first three");
    assert!(real.column("panes", "/pid") == pids && pids.iter().all(is_alive));

    let layout =
        || ["/id", "/name", "/cols", "/rows", "/cwd", "/agent/conversation"].map(|field| real.column("panes", field));
    let before = layout();
    real.select_both("b");
    real.power_cut();
    drop(host);
    let host = sshd.log_in_and_attach(&real);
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

#[test]
#[ignore = "needs sshd; .ci/run runs it"]
fn remote_passes_arguments_unchanged_and_comes_back_after_a_cut_with_no_key_replayed() {
    let (mut here, mut there) = (World::new(), World::new());
    there.set("PATH", format!("{}:/usr/bin", there.env["PATH"]));
    let sshd = Sshd::start(&there);
    let (port, key) = (sshd.port, there.path("user_key"));
    let settings = "HostName 127.0.0.1\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error";
    here.write("ssh_config", &format!("Host there\n{settings}\nPort {port}\nIdentityFile {}\n", key.display()));
    // ssh looks for its config in the real home, whatever HOME says.
    here.write("tools/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F \"$HOME/ssh_config\" \"$@\"\n");
    std::fs::set_permissions(here.path("tools/ssh"), std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    here.set("PATH", format!("{}:{}", here.path("tools").display(), here.env["PATH"]));

    here.fails("--remote -oProxyCommand=x ls", 2, "is not a host");
    here.fails("--json --remote there ls", 2, "before every other");
    here.fails("--remote there kill -t nothing", 1, "nothing");
    let host = here.terminal("--remote there new -s far -- cat", 80, 24);
    host.shows("far");
    here.ok(r#"--remote there send-keys -t far -l "it's \$HOME; \\ * é""#);
    host.shows(r"it's $HOME; \ * é");

    let is_sshd = |pid: &Value| there.read(format!("/proc/{pid}/comm")).starts_with("sshd");
    let daemon = Value::from(sshd.daemon.0.id());
    let links: Vec<Value> = family(&daemon).into_iter().filter(|pid| *pid != daemon && is_sshd(pid)).collect();
    // While the daemon is stopped, no new link can be made.
    signal(&daemon, Signal::STOP);
    links.iter().for_each(|link| signal(link, Signal::KILL));
    host.shows("reconnecting");
    host.send("unwanted\r");
    host.shows("unwanted");
    signal(&daemon, Signal::CONT);
    host.shows("$HOME");
    host.send("back");
    assert!(!there.shows("far", "back").contains("unwanted"));
    host.chord("d");
    assert!(host.exit_status() == 0 && host.is_cooked() && there.column("panes", "/id").len() == 1);
    here.fails("status", 1, "no server");
}
