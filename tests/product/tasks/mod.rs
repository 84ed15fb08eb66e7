//! A task from its first words to its merge.

mod changes;
mod landing;
mod launching;
mod review;

use crate::world::World;

const TEN_LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";

/// With the repository `api`, whose project has these keys.
fn world(project: &str) -> World {
    let world = World::with_accounts();
    world.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n");
    world.write("api/numbers", TEN_LINES);
    world.write("api/.gitignore", ".env\n*.local\nbuilt\n");
    world.repository("api");
    world.configure(&format!("[[project]]\npath = '~/api'\n{project}"));
    world
}

impl World {
    /// Has a stand-in run a shell command in a turn.
    fn has_run(&self, pane: &str, command: &str) {
        self.prompt(pane, &format!("sh {command}"));
        self.wait(pane, "done,idle");
    }

    /// Each as `STATUS PATH +ADDED -REMOVED`.
    fn changed(&self, arguments: &str) -> Vec<String> {
        let files = self.json(&format!("changes {arguments}"));
        let word = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let line = |file: &serde_json::Value| {
            format!("{} {} +{} -{}", word(&file["status"]), word(&file["path"]), file["added"], file["removed"])
        };
        files.as_array().unwrap().iter().map(line).collect()
    }

    /// All that a user could see of a checkout in git: its refs, its stash, its index and its files.
    pub fn state_of_checkout(&self, folder: &str) -> String {
        let asked = ["rev-parse HEAD", "stash list", "ls-files --stage", "status --porcelain --ignored", "diff"];
        asked.map(|line| self.git(&format!("--no-optional-locks -C '{folder}' {line}"))).concat()
    }

    fn prompts(&self) -> Vec<String> {
        self.logged("turn").iter().map(|turn| turn["prompt"].as_str().unwrap().into()).collect()
    }
}
