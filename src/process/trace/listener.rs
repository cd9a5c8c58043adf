//! The descriptor on which the kernel announces filtered calls.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use super::filter;

/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, and its flag that hands the processor straight to the other
/// side, which makes a notification several times cheaper.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub struct Listener(OwnedFd);

pub enum Readiness {
    Quiet,
    Called,
    /// No thread or process has the filter any more.
    Deserted,
}

impl Listener {
    /// Filters the current thread, for good.
    pub fn install() -> io::Result<Self> {
        rustix::thread::set_no_new_privs(true)?;
        let code = filter::program();
        let program = libc::sock_fprog { len: code.len() as u16, filter: code.as_ptr().cast_mut() };
        let install = |flags: libc::c_ulong| {
            // SAFETY: the kernel only reads `program`, and a descriptor that it returns is ours.
            unsafe {
                let mode = libc::SECCOMP_SET_MODE_FILTER;
                match libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) {
                    ..0 => Err(io::Error::last_os_error()),
                    descriptor => Ok(Self(OwnedFd::from_raw_fd(descriptor as i32))),
                }
            }
        };
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // Linux 5.19 can keep signals from interrupting a call that is being looked at.
        install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(flags))
    }

    /// Only another thread may ask for this: the request is itself a filtered call.
    pub fn hurry(&self) {
        // SAFETY: the argument is a number. Kernels before 6.6 refuse it, and are only slower.
        unsafe { libc::ioctl(self.0.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
    }

    /// Waits for a call. There is none if a signal came first, to either side.
    pub fn receive(&self) -> Option<libc::seccomp_notif> {
        // SAFETY: all zeros is a valid notice, and it is a valid place for the result.
        unsafe {
            let mut notice: libc::seccomp_notif = std::mem::zeroed();
            let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
            (libc::ioctl(self.0.as_raw_fd(), request, &raw mut notice) == 0).then_some(notice)
        }
    }

    /// Lets a call go ahead, and says whether its caller was still waiting.
    pub fn allow(&self, notice: &libc::seccomp_notif) -> bool {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: notice.id, val: 0, error: 0, flags };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: `answer` is initialised.
        while unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut answer) } != 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return false;
            }
        }
        true
    }

    pub fn wait(&self, limit: Option<Duration>) -> Readiness {
        let mut entry = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: there is one entry. After an error it is not marked ready.
        unsafe { libc::poll(&raw mut entry, 1, limit.map_or(-1, |limit| limit.as_millis() as _)) };
        match entry.revents {
            events if events & libc::POLLHUP != 0 => Readiness::Deserted,
            events if events & libc::POLLIN != 0 => Readiness::Called,
            _ => Readiness::Quiet,
        }
    }
}
