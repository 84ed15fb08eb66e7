//! What a user of tmux expects: its command line, its kinds of bindings, its bar, and popups.

mod bar;
mod command_line;
mod keys;
mod panes;
mod popups;

use crate::host::Host;
use crate::world::World;

/// A session `api` with one shell, under a config.
fn world(config: &str) -> World {
    let world = World::new();
    world.configure(config);
    world.ok("new -d -s api");
    world
}

/// For a bar that may not have the usual `*`.
fn attach(world: &World) -> Host {
    let host = world.terminal("attach", 80, 24);
    host.shows("$");
    host
}
