//! Whether the machine, or the cgroup that holds the server, is about to run out of memory.

use std::fs;
use std::path::Path;

/// The share of the last ten seconds in which every task waited for memory.
const CRITICAL_STALL_PERCENT: f64 = 10.0;
/// An agent needs about this much to start.
const MIN_FREE_BYTES: u64 = 200 << 20;

/// Why memory is critically short, if it is. What cannot be read counts as no pressure.
pub fn critical_pressure() -> Option<String> {
    judge(&|path| fs::read_to_string(path).unwrap_or_default())
}

/// glibc keeps what is freed in the middle of its heap until it is told otherwise.
pub fn give_back_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

fn judge(read: &dyn Fn(&Path) -> String) -> Option<String> {
    if let Some(why) = judge_machine(read) {
        return Some(why);
    }
    let membership = read("/proc/self/cgroup".as_ref());
    let own = membership.lines().find_map(|line| line.strip_prefix("0::/"))?;
    Path::new(own).ancestors().find_map(|group| judge_cgroup(group, read))
}

fn judge_machine(read: &dyn Fn(&Path) -> String) -> Option<String> {
    if let Some(why) = stalled(&read("/proc/pressure/memory".as_ref())) {
        return Some(why);
    }
    let available = field(&read("/proc/meminfo".as_ref()), "MemAvailable:")?.saturating_mul(1024);
    short_of_memory("the machine", available)
}

fn judge_cgroup(group: &Path, read: &dyn Fn(&Path) -> String) -> Option<String> {
    let file = |name: &str| read(&Path::new("/sys/fs/cgroup").join(group).join(name));
    let number = |name: &str| file(name).trim().parse::<u64>().ok();
    let limit = ["memory.max", "memory.high"].into_iter().filter_map(number).min()?;
    let reclaimable = field(&file("memory.stat"), "inactive_file ").unwrap_or(0);
    let used = number("memory.current")?.saturating_sub(reclaimable);
    short_of_memory("the cgroup", limit.saturating_sub(used)).or_else(|| stalled(&file("memory.pressure")))
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn stalled(pressure: &str) -> Option<String> {
    let percent: f64 =
        pressure.lines().find_map(|line| line.strip_prefix("full avg10="))?.split(' ').next()?.parse().ok()?;
    (percent >= CRITICAL_STALL_PERCENT).then(|| format!("programs are waiting for memory {percent:.0}% of the time"))
}

fn short_of_memory(what: &str, free: u64) -> Option<String> {
    (free < MIN_FREE_BYTES).then(|| format!("{what} has only {} MB of memory left", free >> 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(files: &[(&str, &str)]) -> Option<String> {
        judge(&|path| files.iter().find(|(name, _)| Path::new(name) == path).map_or("", |(_, text)| text).into())
    }

    #[test]
    fn only_a_full_stall_or_little_free_memory_is_critical() {
        assert_eq!(judged(&[]), None);
        assert_eq!(judged(&[("/proc/pressure/memory", "some avg10=80.00 avg60=1\nfull avg10=2.00 avg60=1")]), None);
        assert!(judged(&[("/proc/pressure/memory", "full avg10=35.10 avg60=1")]).unwrap().contains("35%"));
        assert_eq!(judged(&[("/proc/meminfo", "MemAvailable:  900000 kB")]), None);
        assert!(judged(&[("/proc/meminfo", "MemAvailable:  102400 kB")]).unwrap().contains("100 MB"));
    }

    #[test]
    fn a_parent_cgroups_limit_counts_but_its_page_cache_does_not() {
        let with_cache = |stat| {
            judged(&[
                ("/proc/self/cgroup", "0::/user/session\n"),
                ("/sys/fs/cgroup/user/session/memory.max", "max\n"),
                ("/sys/fs/cgroup/user/memory.max", "1073741824\n"),
                ("/sys/fs/cgroup/user/memory.current", "1063741824\n"),
                ("/sys/fs/cgroup/user/memory.stat", stat),
            ])
        };
        assert!(with_cache("inactive_file 0\n").unwrap().contains("cgroup"));
        assert_eq!(with_cache("inactive_file 600000000\n"), None);
    }
}
