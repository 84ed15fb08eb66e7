//! A real `sshd` that stands for a host.

use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::Value;

use super::Service;
use crate::world::{World, family, signal, until_eq};

pub struct Sshd {
    pub port: u16,
    daemon: Service,
}

impl Sshd {
    /// Whoever logs in gets a shell, or their command, in the scratch home, and nothing of the real one.
    pub fn start(real: &World) -> Self {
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
        let home = real.home.display();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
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

    /// Makes `name` a host for the `ssh` of `here`.
    pub fn introduce(&self, name: &str, there: &World, here: &World) {
        let port = self.port;
        let key = there.path("user_key");
        let settings = "HostName 127.0.0.1\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error";
        let entry = format!("Host {name}\n{settings}\nPort {port}\nIdentityFile {}\n", key.display());
        here.write("ssh_config", &(here.read("ssh_config") + &entry));
        // ssh looks for its config in the real home, whatever HOME says.
        here.script("ssh", "exec /usr/bin/ssh -F \"$HOME/ssh_config\" \"$@\"");
    }

    /// Until it is resumed, a new link gets no answer.
    pub fn cut_links(&self) {
        let daemon = Value::from(self.daemon.0.id());
        let is_link = |pid: &Value| {
            *pid != daemon
                && std::fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.starts_with("sshd"))
        };
        signal(&daemon, Signal::STOP);
        for link in family(&daemon).into_iter().filter(is_link) {
            signal(&link, Signal::KILL);
        }
    }

    pub fn resume(&self) {
        signal(&self.daemon.0.id().into(), Signal::CONT);
    }
}
