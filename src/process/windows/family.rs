//! One test's processes, in a Job Object. Anonymous pipes cannot be polled, so each pipe and each
//! process has a thread that reports on it.

use std::io::{self, PipeReader, Read};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Child;
use std::ptr::{null, null_mut};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects as jobs;
use windows_sys::Win32::System::Threading as threading;

use super::{KILLED, KILLED_STATUS, checked, ending_of};
use crate::outcome::Ending;
use crate::process::tree::{Event, GRACE};
use crate::process::{Launch, PipeId, ProcessId, Start, Streams, spawn_small_thread};
use crate::threads::lock;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library does not give out the thread handle that `ResumeThread` needs.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// The jobs of running tests, and of finished tests that left a daemon.
static JOBS: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());

static ALARM: LazyLock<Alarm> = LazyLock::new(|| {
    let (sender, receiver) = channel::bounded(0);
    Alarm { sender: Mutex::new(Some(sender)), receiver }
});

/// A channel that disconnects when the run is cancelled.
struct Alarm {
    sender: Mutex<Option<Sender<()>>>,
    receiver: Receiver<()>,
}

enum Report {
    Data(PipeId, Vec<u8>),
    Closed(PipeId),
    Ended(ProcessId, Ending),
}

pub struct Family {
    job: Option<Arc<Job>>,
    /// A pipe's thread stops reading once its token is dropped.
    pipes: Vec<(PipeId, Arc<()>)>,
    reports: Option<(Sender<Report>, Receiver<Report>)>,
}

impl Family {
    pub fn new(_test: Option<&str>) -> Self {
        Self { job: None, pipes: Vec::new(), reports: None }
    }

    pub fn spawn(
        &mut self,
        id: ProcessId,
        launch: &Launch,
        streams: Streams,
        _start: Start,
    ) -> io::Result<()> {
        let job = match self.job.take() {
            Some(job) => job,
            None => Job::new()?,
        };
        let job = self.job.insert(job);
        let [stdin, stdout, stderr] = streams;
        let mut command = super::command(launch.program, launch.args);
        command.current_dir(launch.cwd).env_clear().envs(launch.environment.iter().copied());
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        // Suspended, so that it starts nothing outside the job; in a group of its own, so that
        // Ctrl-C does not make it fail before the run is cancelled.
        command.creation_flags(threading::CREATE_SUSPENDED | threading::CREATE_NEW_PROCESS_GROUP);
        let mut child = command.spawn()?;
        if let Err(error) = job.adopt_and_resume(&child) {
            let _ = child.kill();
            return Err(error);
        }
        let reports = self.channel().0.clone();
        spawn_small_thread(move || {
            let _ = reports.send(Report::Ended(id, child.wait().map_or(KILLED, ending_of)));
        })
    }

    pub fn watch(&mut self, id: PipeId, reader: PipeReader) -> io::Result<()> {
        let token = Arc::new(());
        let (wanted, reports) = (Arc::downgrade(&token), self.channel().0.clone());
        spawn_small_thread(move || relay(id, reader, &wanted, &reports))?;
        self.pipes.push((id, token));
        Ok(())
    }

    pub fn close(&mut self, pipe: PipeId) {
        self.pipes.retain(|(id, _)| *id != pipe);
    }

    /// Reports what has happened, waiting for something to if need be.
    pub fn poll(&mut self, deadline: Option<Instant>, report: &mut dyn FnMut(Event)) {
        let reports = self.channel().1.clone();
        let first = channel::select_biased! {
            recv(reports) -> first => first.ok(),
            recv(ALARM.receiver) -> _ => None,
            recv(deadline.map_or_else(channel::never, channel::at)) -> _ => None,
        };
        for next in first.into_iter().chain(reports.try_iter().take(reports.len())) {
            match next {
                Report::Data(pipe, bytes) => report(Event::Data(pipe, &bytes)),
                Report::Ended(process, ending) => report(Event::Ended(process, ending)),
                Report::Closed(pipe) => {
                    self.close(pipe);
                    report(Event::Closed(pipe));
                }
            }
        }
    }

    pub fn kill(&mut self) {
        self.job.iter().for_each(|job| job.kill());
    }

    /// Kills what is left if it holds the test's output, and names it. A daemon that does not, such
    /// as `mspdbsrv`, may be serving other tests, so it lives until the run ends.
    pub fn kill_leaks(&mut self) -> Vec<String> {
        let Some(job) = self.job.take() else { return Vec::new() };
        let mut killed = Vec::new();
        if !self.pipes.is_empty() {
            killed.extend(job.members().into_iter().filter_map(describe));
            job.kill();
        }
        self.pipes.clear();
        drop(job);
        lock(&JOBS).retain(|job| Arc::strong_count(job) > 1 || !job.members().is_empty());
        killed
    }

    fn channel(&mut self) -> &(Sender<Report>, Receiver<Report>) {
        self.reports.get_or_insert_with(|| channel::bounded(16))
    }
}

fn relay(id: PipeId, mut reader: PipeReader, wanted: &Weak<()>, reports: &Sender<Report>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = reader.read(&mut buffer) {
        if wanted.strong_count() == 0
            || reports.send(Report::Data(id, buffer[..count].to_vec())).is_err()
        {
            return;
        }
    }
    let _ = reports.send(Report::Closed(id));
}

pub fn cancel_all() {
    lock(&ALARM.sender).take();
    kill_strays();
}

/// Kills whatever the run's tests have left behind. Call it once, as the run ends.
pub fn kill_strays() {
    let jobs = lock(&JOBS).clone();
    jobs.iter().for_each(|job| job.kill());
}

/// Windows kills a job's processes when its handle closes, even if the runner itself was killed.
struct Job(OwnedHandle);

impl Job {
    fn new() -> io::Result<Arc<Self>> {
        let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | jobs::JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        // SAFETY: the new handle is ours alone, and the pointer and size are those of `limits`.
        let job = unsafe {
            let job = Self(owned(jobs::CreateJobObjectW(null(), null()))?);
            let (class, size) =
                (jobs::JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
            checked(jobs::SetInformationJobObject(
                job.0.as_raw_handle(),
                class,
                (&raw const limits).cast(),
                size,
            ))?;
            Arc::new(job)
        };
        lock(&JOBS).push(job.clone());
        Ok(job)
    }

    fn adopt_and_resume(&self, child: &Child) -> io::Result<()> {
        // SAFETY: both handles are open.
        unsafe {
            checked(jobs::AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()))?;
            match NtResumeProcess(child.as_raw_handle()) {
                0.. => Ok(()),
                status => Err(io::Error::other(format!("cannot resume the process: {status:#x}"))),
            }
        }
    }

    /// Waits for the processes to go, because until then nothing can remove their files.
    fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { jobs::TerminateJobObject(self.0.as_raw_handle(), KILLED_STATUS) };
        let deadline = Instant::now() + GRACE;
        while !self.members().is_empty() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// The ids of the first few hundred live processes.
    fn members(&self) -> Vec<u32> {
        #[repr(C)]
        struct List {
            assigned: u32,
            listed: u32,
            ids: [usize; 256],
        }
        let mut list = List { assigned: 0, listed: 0, ids: [0; 256] };
        let (class, size) = (jobs::JobObjectBasicProcessIdList, size_of::<List>() as u32);
        // SAFETY: `List` is laid out as `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with a longer array.
        unsafe {
            jobs::QueryInformationJobObject(
                self.0.as_raw_handle(),
                class,
                (&raw mut list).cast(),
                size,
                null_mut(),
            )
        };
        list.ids.iter().take(list.listed as usize).map(|id| *id as u32).collect()
    }
}

fn describe(id: u32) -> Option<String> {
    let mut path = [0; 1024];
    let mut length = path.len() as u32;
    // SAFETY: the new handle is ours alone, and `length` is the room in `path`.
    unsafe {
        let process =
            owned(threading::OpenProcess(threading::PROCESS_QUERY_LIMITED_INFORMATION, 0, id))
                .ok()?;
        checked(threading::QueryFullProcessImageNameW(
            process.as_raw_handle(),
            0,
            path.as_mut_ptr(),
            &mut length,
        ))
        .ok()?;
    }
    let path = String::from_utf16_lossy(&path[..length as usize]);
    Some(format!("{} (pid {id})", path.rsplit('\\').next()?))
}

/// # Safety
/// `handle` must be null, or open and owned by nobody else.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    checked((!handle.is_null()).into())?;
    // SAFETY: as the caller promises.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
