//! How much memory this process may have.

use std::path::{Path, PathBuf};

pub fn memory() -> usize {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = limit_files(&groups).filter_map(|path| std::fs::read_to_string(path).ok()?.trim().parse().ok());
    limits.chain(super::os::physical_memory()).min().unwrap_or(isize::MAX as usize)
}

/// A limit may be set on the process's own cgroup, as systemd does, or on any above it. Beyond `memory.high` the
/// kernel throttles a process almost to a halt.
fn limit_files(groups: &str) -> impl Iterator<Item = PathBuf> {
    let paths = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", path] => Some(("/sys/fs/cgroup", path, &["memory.max", "memory.high"][..])),
        [_, "memory", path] => Some(("/sys/fs/cgroup/memory", path, &["memory.limit_in_bytes"][..])),
        _ => None,
    });
    paths.flat_map(|(root, path, files)| {
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        groups.flat_map(move |group| files.iter().map(move |file| Path::new(root).join(group).join(file)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_enclosing_cgroup_is_asked() {
        let expected = [
            "/sys/fs/cgroup/memory/memory.limit_in_bytes",
            "/sys/fs/cgroup/system.slice/puma.service/memory.max",
            "/sys/fs/cgroup/system.slice/puma.service/memory.high",
            "/sys/fs/cgroup/system.slice/memory.max",
            "/sys/fs/cgroup/system.slice/memory.high",
            "/sys/fs/cgroup/memory.max",
            "/sys/fs/cgroup/memory.high",
        ];
        let files = limit_files("4:memory:/\n3:cpu:/other\n0::/system.slice/puma.service\n");
        assert_eq!(Vec::from_iter(files), expected.map(PathBuf::from));
    }
}
