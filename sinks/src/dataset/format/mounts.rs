//! Tells whether a folder's locks reach the other nodes of a cluster.

use std::path::Path;

/// With one of these, every node gets the same lock at once, or misses the others' commits.
const NODE_LOCAL_OPTIONS: [&str; 5] = ["localflock", "nolock", "local_lock=all", "local_lock=flock", "nocto"];

/// The option of the folder's mount that keeps them from it. Only Linux has the table to look in.
pub(super) fn node_local_option(folder: &Path) -> Option<&'static str> {
    let table = std::fs::read("/proc/mounts").ok()?;
    option_in(&String::from_utf8_lossy(&table), &folder.canonicalize().ok()?)
}

fn option_in(table: &str, folder: &Path) -> Option<&'static str> {
    let mounts = table.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, point, _, options, ..] => Some((point.replace(r"\040", " "), options)),
        _ => None,
    });
    // Of two mounts at one point, the later hides the earlier.
    let (_, options) =
        mounts.filter(|(point, _)| folder.starts_with(point)).max_by_key(|(point, _)| point.len())?;
    NODE_LOCAL_OPTIONS.into_iter().find(|local| options.split(',').any(|option| option == *local))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_innermost_mount_decides() {
        let table = "/dev/sda / ext4 rw 0 0\n\
            auto /scratch autofs rw 0 0\n\
            mgs:/fs /scratch lustre rw,localflock 0 0\n\
            mgs:/fs /scratch/shared lustre rw,flock 0 0\n\
            nas:/a /home nfs4 rw,local_lock=none 0 0\n\
            nas:/b /my\\040data nfs rw,nolock,local_lock=all 0 0\n";
        let option = |folder: &str| super::option_in(table, folder.as_ref());
        assert_eq!(option("/scratch/lake"), Some("localflock"));
        assert_eq!(option("/my data/lake"), Some("nolock"));
        assert_eq!(["/scratch/shared/lake", "/scratch2/lake", "/home/lake"].map(option), [None; 3]);
    }
}
