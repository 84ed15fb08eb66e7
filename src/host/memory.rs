//! Whether the machine, or the cgroup that holds the server, is about to run out of memory.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The share of the last ten seconds in which every task waited for memory.
const CRITICAL_STALL_PERCENT: f64 = 10.0;
/// An agent needs about this much to start.
const MIN_FREE_BYTES: u64 = 200 << 20;
/// One start is decided several times over, within about this long.
const READING_LIFE: Duration = Duration::from_millis(5);
/// The first version of cgroups has no word for "no limit", and gives a number above this.
const NO_LIMIT: u64 = 1 << 62;

/// Where one version of cgroups keeps its figures.
struct CgroupLayout {
    root: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    /// What counts as used, and the kernel gives up when asked. Shared memory is not on these lists.
    reclaimable: &'static [&'static str],
}

const CGROUP_V1: CgroupLayout = CgroupLayout {
    root: "/sys/fs/cgroup/memory",
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    reclaimable: &["total_active_file ", "total_inactive_file "],
};
const CGROUP_V2: CgroupLayout = CgroupLayout {
    root: "/sys/fs/cgroup",
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    reclaimable: &["active_file ", "inactive_file ", "slab_reclaimable "],
};

/// Why memory is critically short, if it is. What cannot be read counts as no pressure.
pub fn critical_pressure() -> Option<String> {
    static LAST: Mutex<Option<(Instant, Option<String>)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(when, _)| when.elapsed() > READING_LIFE);
    let (_, verdict) = last.get_or_insert_with(|| (Instant::now(), judge(&read)));
    verdict.clone()
}

fn read(path: &Path) -> String {
    // These files have no size, and would be read a few bytes at a time.
    let mut text = String::with_capacity(4096);
    let read = File::open(path).and_then(|mut file| file.read_to_string(&mut text));
    if read.is_ok() { text } else { String::new() }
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
    for line in read("/proc/self/cgroup".as_ref()).lines() {
        let (layout, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", own] => (&CGROUP_V2, own),
            [_, controllers, own] if controllers.split(',').any(|name| name == "memory") => (&CGROUP_V1, own),
            _ => continue,
        };
        let mut groups = Path::new(own.trim_start_matches('/')).ancestors();
        if let Some(why) = groups.find_map(|group| judge_cgroup(layout, group, read)) {
            return Some(why);
        }
    }
    None
}

fn judge_machine(read: &dyn Fn(&Path) -> String) -> Option<String> {
    if let Some(why) = stalled(&read("/proc/pressure/memory".as_ref())) {
        return Some(why);
    }
    let available = field(&read("/proc/meminfo".as_ref()), "MemAvailable:")?.saturating_mul(1024);
    short_of_memory("the machine", available)
}

fn judge_cgroup(layout: &CgroupLayout, group: &Path, read: &dyn Fn(&Path) -> String) -> Option<String> {
    let file = |name: &str| read(&Path::new(layout.root).join(group).join(name));
    let number = |name: &str| file(name).trim().parse::<u64>().ok();
    let limit = layout.limits.iter().filter_map(|name| number(name)).min().filter(|&limit| limit < NO_LIMIT)?;
    let statistics = file("memory.stat");
    let reclaimable =
        layout.reclaimable.iter().filter_map(|name| field(&statistics, name)).fold(0, u64::saturating_add);
    let used = number(layout.usage)?.saturating_sub(reclaimable);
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
        assert!(with_cache("shmem 600000000\nfile 600000000\n").is_some());
        for reclaimable in ["inactive_file 600000000\n", "active_file 600000000\n", "slab_reclaimable 600000000\n"] {
            assert_eq!(with_cache(reclaimable), None);
        }
    }

    #[test]
    fn the_first_version_of_cgroups_is_judged_alike() {
        let with_cache = |stat| {
            judged(&[
                ("/proc/self/cgroup", "4:memory:/job\n3:cpu,cpuacct:/\n0::/\n"),
                ("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1073741824\n"),
                ("/sys/fs/cgroup/memory/job/memory.usage_in_bytes", "1063741824\n"),
                ("/sys/fs/cgroup/memory/job/memory.stat", stat),
            ])
        };
        assert!(with_cache("total_active_file 0\n").is_some());
        assert_eq!(with_cache("active_file 0\ntotal_active_file 600000000\n"), None);
    }
}
