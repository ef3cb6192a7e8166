//! Everything that differs between operating systems.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

/// What is known of a process that is safe to attach to.
#[derive(Default)]
pub struct Attachable {
    /// The folder of its own `java`.
    pub tools: Option<PathBuf>,
    /// Where its `/` is for us, if it sees other files than we do.
    pub root: Option<PathBuf>,
}

/// Bytes of memory, by some measure.
pub struct Allowance {
    pub used: u64,
    pub limit: u64,
}

/// What `ulimit` allows, which also counts memory that is mapped and not used.
#[cfg(target_os = "linux")]
pub fn process_limits() -> Vec<Allowance> {
    use rustix::process::{Resource, getrlimit};
    let allowance = |(resource, column): (Resource, usize)| {
        let limit = getrlimit(resource).current?;
        let pages = std::fs::read_to_string("/proc/self/statm").ok()?;
        let pages: u64 = pages.split(' ').nth(column)?.parse().ok()?;
        Some(Allowance { used: pages * rustix::param::page_size() as u64, limit })
    };
    [(Resource::As, 0), (Resource::Data, 5)].into_iter().filter_map(allowance).collect()
}

#[cfg(not(target_os = "linux"))]
pub fn process_limits() -> Vec<Allowance> {
    Vec::new()
}

pub use imp::*;

#[cfg(unix)]
mod imp {
    use super::*;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    pub fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(script);
        command
    }

    /// In a group of its own, a terminal's Ctrl-C does not reach it before we have cleaned up.
    pub fn isolate(command: &mut Command) {
        command.process_group(0);
    }

    /// Also ends whatever it started.
    pub fn kill_tree(child: &mut Child) {
        _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(child),
            rustix::process::Signal::KILL,
        );
    }

    pub fn free_bytes(folder: &Path) -> Option<u64> {
        rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    pub fn make_private(builder: &mut tempfile::Builder) {
        builder.permissions(std::fs::Permissions::from_mode(0o700));
    }
}

#[cfg(not(unix))]
mod imp {
    use super::*;

    pub fn shell(script: &str) -> Command {
        let mut command = Command::new("cmd");
        command.arg("/C").arg(script);
        command
    }

    pub fn isolate(_: &mut Command) {}

    pub fn kill_tree(child: &mut Child) {
        _ = child.kill();
    }

    pub fn free_bytes(_: &Path) -> Option<u64> {
        None
    }

    /// A user's temporary folder is private already.
    pub fn make_private(_: &mut tempfile::Builder) {}
}

/// `jcmd` sends SIGQUIT, which ends any process that does not expect it. `None` if this system
/// cannot tell, and `Err` says why the process must be left alone.
#[cfg(target_os = "linux")]
pub fn attachable(pid: u32) -> Option<Result<Attachable, String>> {
    const SIGQUIT: u64 = 1 << 2;
    let process = PathBuf::from(format!("/proc/{pid}"));
    let check = || {
        let status = std::fs::read(process.join("status"))
            .map_err(|_| format!("there is no process {pid}"))?;
        let status = String::from_utf8_lossy(&status);
        let field = |name: &str, position| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(position))
                .unwrap_or("")
        };
        if field("Tgid:", 0) != pid.to_string() {
            return Err(format!("{pid} is a thread of process {}; give that", field("Tgid:", 0)));
        }
        if field("Uid:", 1) != rustix::process::geteuid().as_raw().to_string() {
            return Err(format!(
                "process {pid} belongs to another user; run leakpin as that user, as with `sudo -u '#{}' leakpin`",
                field("Uid:", 1)
            ));
        }
        let maps = std::fs::read(process.join("maps")).map_err(|error| format!("cannot look into process {pid} ({error}); dump it with jcmd, and give leakpin the file"))?;
        let has = |library: &str| memchr::memmem::find(&maps, library.as_bytes()).is_some();
        if !has("/libjvm.so") || has("/libj9vm") {
            return Err(format!(
                "process {pid} ({}) is not a HotSpot JVM; `jcmd -l` lists the JVMs",
                field("Name:", 0).escape_debug()
            ));
        }
        let own_pid = status
            .lines()
            .find_map(|line| line.strip_prefix("NSpid:")?.split_whitespace().last())
            .map_or(pid.to_string(), Into::into);
        let is_listening = process.join(format!("root/tmp/.java_pid{own_pid}")).exists();
        if !is_listening && u64::from_str_radix(field("SigCgt:", 0), 16).unwrap_or(0) & SIGQUIT == 0
        {
            return Err(format!(
                "JVM {pid} is still starting, or cannot be attached to (-Xrs with -XX:+DisableAttachMechanism)"
            ));
        }
        let mounts = |process: &Path| std::fs::read_link(process.join("ns/mnt")).ok();
        let root =
            (mounts(&process) != mounts("/proc/self".as_ref())).then(|| process.join("root"));
        let tools = std::fs::read_link(process.join("exe"))
            .ok()
            .and_then(|java| Some(java.parent()?.into()));
        Ok(Attachable { tools: tools.filter(|_| root.is_none()), root })
    };
    Some(check())
}

#[cfg(not(target_os = "linux"))]
pub fn attachable(_: u32) -> Option<Result<Attachable, String>> {
    None
}
