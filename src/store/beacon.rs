//! A socket with no file, by which a client finds a server whose folder has been deleted. Only Linux has those.
//!
//! Nothing is said over it. A connection only tells the server to make its folder and its socket again.

use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use super::Paths;

fn address(paths: &Paths) -> Option<SocketAddr> {
    #[cfg(target_os = "linux")]
    return <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(Paths::short_name_of(&paths.state))
        .ok();
    #[cfg(not(target_os = "linux"))]
    {
        let _ = paths;
        None
    }
}

/// `None` if the name is taken, or this system has no such sockets.
pub fn light(paths: &Paths) -> Option<UnixListener> {
    UnixListener::bind_addr(&address(paths)?).ok()
}

/// Whoever answers may be another user.
pub fn call(paths: &Paths) -> Option<UnixStream> {
    UnixStream::connect_addr(&address(paths)?).ok()
}
