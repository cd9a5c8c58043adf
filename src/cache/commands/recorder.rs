//! Turns the system calls of a pipeline into its dependencies and outputs.
//!
//! Each call is reported before it takes effect, and its result never is. So the recorder walks
//! each path itself and notes what every step held beforehand. At the end it looks again: what was
//! written to is output, and all else must be as it was.

use std::collections::{HashMap, HashSet};
use std::fs;

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::digests::{Contents, changed};
use super::entry::{Dependency, Expected, digest_listing};
use super::outputs::Output;
use super::state::{self, Listing, Sight, State, Time};
use super::system_paths::{self, Lead};
use super::{Cache, Reason, programs};
use crate::process::trace::{Access, Call, Caller, Task};

/// The kernel gives up on a path after this many links.
const MOST_LINKS: usize = 40;
/// And on a script after this many scripts that interpret it.
const MOST_INTERPRETERS: usize = 6;
const RUNNER_FOLDER: &[u8] = b"/proc/self/cwd";

pub struct Recorder<'a> {
    cache: &'a Cache,
    /// Free of links.
    exec_root: &'a [u8],
    began: Time,
    /// By link-free path, in the order met.
    nodes: IndexMap<BString, Node>,
    /// The threads that have made calls, and whether each is scripted, once that is known.
    tasks: HashMap<Task, Option<bool>>,
    interpreter_depth: usize,
    /// Threads that have just become bash, which always opens the terminal and closes it again.
    new_shells: HashSet<Task>,
    /// Local sockets that have not yet failed to connect.
    open_sockets: usize,
    /// Whether a program was to run as another user, which the kernel denies under a trace.
    pub denied_privileges: bool,
}

struct Node {
    before: Sight,
    contents: Option<Contents>,
    listing: Option<Listing>,
    interest: Interest,
    is_written: bool,
}

/// How much the command may have made of a file, before it replaced the file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    None,
    /// A tool has looked, as tools do to choose how to write.
    Glance,
    Existence,
    Everything,
}

impl<'a> Recorder<'a> {
    pub fn new(cache: &'a Cache, exec_root: &'a [u8]) -> Self {
        Self {
            cache,
            exec_root,
            began: state::last_tick(),
            nodes: IndexMap::new(),
            tasks: HashMap::new(),
            interpreter_depth: 0,
            new_shells: HashSet::new(),
            open_sockets: 0,
            denied_privileges: false,
        }
    }

    pub fn note(&mut self, caller: Caller, call: Call) -> Result<(), Reason> {
        self.tasks.entry(caller.task).or_default();
        let socket = || Reason::new("it opens a socket");
        match call {
            Call::Use { path, .. }
                if path == b"/dev/tty" && self.new_shells.remove(&caller.task) =>
            {
                Ok(())
            }
            Call::Use { path, follows_link, access } => {
                self.visit(caller, &path, follows_link, access).map(drop)
            }
            Call::Rename { from, to, replaces } => {
                // What a folder holds would move too, unseen.
                let source = self.visit(caller, &from, false, Access::Modify)?;
                if source.is_none_or(|sight| sight.is_folder()) {
                    return Err(Reason::new("it renames a folder"));
                }
                let access = if replaces { Access::Replace } else { Access::Create };
                self.visit(caller, &to, false, access).map(drop)
            }
            Call::OpenLocalSocket => {
                self.open_sockets += 1;
                Ok(())
            }
            // Looking up a user, the C library tries a daemon that is seldom there.
            Call::Connect(path) => {
                let found = self.visit(caller, &path, true, Access::Read).map_err(|_| socket())?;
                self.open_sockets = self.open_sockets.checked_sub(1).ok_or_else(socket)?;
                found.filter(|sight| sight.state == State::Missing).map(drop).ok_or_else(socket)
            }
            Call::Signal(target) if self.tasks.contains_key(&target) => Ok(()),
            Call::Signal(_) => Err(Reason::new("it signals another process")),
            Call::Opaque(what) => Err(Reason::new(format!("it {what}"))),
        }
    }

    /// Notes one use of a path. Returns what is there, if the path leads anywhere that matters.
    fn visit(
        &mut self,
        caller: Caller,
        path: &[u8],
        follows_link: bool,
        access: Access,
    ) -> Result<Option<Sight>, Reason> {
        let Some((index, sight)) = self.walk(caller, path, follows_link, access)? else {
            return Ok(None);
        };
        let interest = match access {
            Access::Probe if self.is_scripted(caller) => Interest::Everything,
            Access::Probe => Interest::Glance,
            Access::Replace => Interest::None,
            // After a look, the flags only repeat what the look found.
            Access::Create | Access::Truncate if self.nodes[index].interest == Interest::Glance => {
                Interest::Glance
            }
            Access::Create | Access::Truncate => Interest::Existence,
            _ => Interest::Everything,
        };
        let (path, node) = self.nodes.get_index_mut(index).expect("the walk made the node");
        // A write that was announced may have failed, or may not have happened yet.
        let is_pristine = node.before == sight;
        if is_pristine {
            node.interest = node.interest.max(interest);
        }
        match (&sight.state, access) {
            (_, Access::Probe) | (State::Unreachable { .. }, _) => {}
            (State::Missing, _) => node.is_written |= access.writes(),
            (State::Special(_), _) => {
                return Err(Reason::about("it uses {}, a device, pipe or socket", path));
            }
            (_, Access::Create) if is_pristine && !node.is_written => {}
            (State::Folder(_) | State::Link(_), Access::SetTimes) => {
                return Err(Reason::about("it sets the times of {}, which is no file", path));
            }
            (State::Folder(_), Access::List | Access::Replace) => {
                // Only an empty folder can be removed.
                if node.listing.is_none() {
                    node.listing = Some(state::list(path)?);
                }
                node.is_written |= access.writes();
            }
            (State::File(file), _) => {
                if access.writes() && file.has_other_names {
                    return Err(Reason::about("it changes {}, which has hard links", path));
                }
                if is_pristine && interest == Interest::Everything && node.contents.is_none() {
                    node.contents = Some(self.cache.digests.of(&self.cache.store, path, &sight)?);
                }
                node.is_written |= access.writes();
                if matches!(access, Access::Execute | Access::Load) {
                    self.note_program(caller, index, access)?;
                }
            }
            _ => node.is_written |= access.writes(),
        }
        Ok(Some(sight))
    }

    /// Follows a path as the kernel is about to, and returns the node where it ends, as it is now.
    fn walk(
        &mut self,
        caller: Caller,
        path: &[u8],
        follows_link: bool,
        access: Access,
    ) -> Result<Option<(usize, Sight)>, Reason> {
        let mut pending = path.to_vec();
        'links: for _ in 0..MOST_LINKS {
            let follows_link = follows_link || pending.ends_with(b"/") || pending.ends_with(b"/.");
            let names: Vec<&[u8]> =
                pending.split_str("/").filter(|name| !matches!(*name, b"" | b".")).collect();
            let joined = |start: &[u8], rest: &[&[u8]]| {
                let end = if follows_link && pending.ends_with(b"/") { &b"/"[..] } else { b"" };
                let parts = rest.iter().flat_map(|name| [b"/", *name]);
                [start].into_iter().chain(parts).chain([end]).collect::<Vec<_>>().concat()
            };
            let mut here = Vec::with_capacity(pending.len());
            for (position, &name) in names.iter().enumerate() {
                if name == b".." {
                    here.truncate(here.rfind_byte(b'/').unwrap_or(0));
                    continue;
                }
                if here.is_empty() && system_paths::is_system_folder(name) {
                    let rest = &names[position..];
                    let lead = system_paths::follow(rest, caller.task, follows_link, access)?;
                    let Lead::Through { link, names } = lead else { return Ok(None) };
                    let Some(target) = self.read_own_link(caller, &link)? else { return Ok(None) };
                    pending = joined(&target, &rest[names..]);
                    continue 'links;
                }
                let folder_length = here.len();
                here.push(b'/');
                here.extend(name);
                let is_last = position + 1 == names.len();
                let (index, sight) = self.look(&here, is_last)?;
                match &sight.state {
                    State::Link(target) if follows_link || !is_last => {
                        self.nodes[index].interest = Interest::Everything;
                        here.truncate(if target.starts_with(b"/") { 0 } else { folder_length + 1 });
                        here.extend(target.iter());
                        pending = joined(&here, &names[position + 1..]);
                        continue 'links;
                    }
                    _ if is_last => return Ok(Some((index, sight))),
                    State::Folder(_) => {}
                    // A relative may make the folder before this write takes effect.
                    _ if access.writes() => self.nodes[index].interest = Interest::Everything,
                    _ => {
                        self.nodes[index].interest = Interest::Everything;
                        return Ok(
                            Some((index, sight)).filter(|(_, sight)| sight.state == State::Missing)
                        );
                    }
                }
            }
            return self.look(if here.is_empty() { b"/" } else { &here }, true).map(Some);
        }
        Err(Reason::about("{} leads through too many links", path))
    }

    /// A folder on the way is taken from memory, and is looked at again only at the end.
    fn look(&mut self, path: &[u8], afresh: bool) -> Result<(usize, Sight), Reason> {
        let Some((index, _, node)) = self.nodes.get_full(path.as_bstr()) else {
            let before = Sight::of(path);
            let node = Node {
                before: before.clone(),
                contents: None,
                listing: None,
                interest: Interest::None,
                is_written: false,
            };
            return Ok((self.nodes.insert_full(path.into(), node).0, before));
        };
        if !afresh && !node.is_written && node.before.is_folder() {
            return Ok((index, node.before.clone()));
        }
        let sight = Sight::of(path);
        if node.is_written || sight == node.before {
            Ok((index, sight))
        } else {
            Err(changed(path))
        }
    }

    /// The path behind one of the caller's links in `/proc`. A pipe or a closed descriptor has none.
    fn read_own_link(&mut self, caller: Caller, link: &str) -> Result<Option<Vec<u8>>, Reason> {
        let target = match fs::read_link(link) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            target => target?,
        };
        let target = state::bytes(&target);
        // The runner's descriptors are not the command's, and its folder is not in the key.
        if caller.is_runner && link.ends_with("/cwd") {
            self.look(RUNNER_FOLDER, true)?;
        }
        if target.starts_with(b"pipe:") && !caller.is_runner {
            return Ok(None);
        }
        if !target.starts_with(b"/") || target.ends_with(b" (deleted)") {
            return Err(Reason::about("it uses {}, which has no name", target));
        }
        Ok(Some(target.to_vec()))
    }

    fn is_scripted(&mut self, caller: Caller) -> bool {
        let known = self.tasks.entry(caller.task).or_default();
        !caller.is_runner && *known.get_or_insert_with(|| programs::is_scripted(caller.task))
    }

    fn note_program(&mut self, caller: Caller, index: usize, access: Access) -> Result<(), Reason> {
        let (path, node) = self.nodes.get_index(index).expect("the walk made the node");
        if state::within(path, self.exec_root).is_some() {
            return Err(Reason::about("it runs {}, which is under the exec root", path));
        }
        let Cache { built, store, .. } = self.cache;
        let is_old = |known: Contents| !built.contains(store, path, &node.before, &known.digest);
        if node.is_written || self.cache.is_temporary(path) || !node.contents.is_some_and(is_old) {
            return Err(Reason::about("it runs {}, which a test built", path));
        }
        if access != Access::Execute {
            return Ok(());
        }
        let raises = libc::S_ISUID | libc::S_ISGID;
        if node.before.file().is_some_and(|file| file.rights.mode & raises != 0) {
            self.denied_privileges = true;
            return Err(Reason::about("it runs {}, which is set-user-ID or set-group-ID", path));
        }
        self.tasks.insert(caller.task, None);
        if path.ends_with(b"/bash") {
            self.new_shells.insert(caller.task);
        } else if self.interpreter_depth == 0 {
            self.new_shells.remove(&caller.task);
        }
        let Some(interpreter) = programs::interpreter(path)? else { return Ok(()) };
        if !interpreter.starts_with(b"/") || self.interpreter_depth == MOST_INTERPRETERS {
            return Err(Reason::about("the interpreter of {} cannot be followed", path));
        }
        self.interpreter_depth += 1;
        self.visit(caller, &interpreter, true, access)?;
        self.interpreter_depth -= 1;
        Ok(())
    }

    /// The dependencies and the outputs, once every process has ended.
    pub fn finish(mut self, attempt_began: Time) -> Result<(Vec<Dependency>, Vec<Output>), Reason> {
        if self.open_sockets > 0 {
            return Err(Reason::new("it opens a socket"));
        }
        let (cache, during) = (self.cache, self.began..=state::now());
        let mut results = Vec::new();
        for (path, node) in &mut self.nodes {
            let after = Sight::of(path);
            let is_intact = after == node.before && node.check_contents(cache, path)?;
            match (is_intact, node.is_written) {
                (true, _) => node.interest = Interest::Everything,
                (false, true) => results.push((path.clone(), after)),
                (false, false) => return Err(changed(path)),
            }
        }
        let dependencies = self.dependencies(&results, attempt_began)?;
        let sizes = results.iter().filter_map(|(_, after)| Some(after.file()?.size));
        if sizes.sum::<u64>() > cache.store.largest_output() {
            return Err(Reason::new("its outputs are too large for the store"));
        }
        results.sort_by(|(left, _), (right, _)| left.cmp(right));
        let outputs = results.iter().map(|(path, after)| Output::take(cache, path, after, &during));
        Ok((dependencies, outputs.collect::<Result<_, _>>()?))
    }

    fn dependencies(
        &self,
        results: &[(BString, Sight)],
        attempt_began: Time,
    ) -> Result<Vec<Dependency>, Reason> {
        let is_listed = |folder: &[u8]| {
            self.nodes.get(folder.as_bstr()).is_some_and(|node| node.listing.is_some())
        };
        let new_files: HashSet<&BString> = (results.iter())
            .filter(|(path, after)| after.file().is_some() && !is_listed(state::split(path).0))
            .map(|(path, _)| path)
            .collect();
        let mut dependencies: Vec<Dependency> = (self.nodes.iter())
            .map(|(path, node)| Dependency {
                path: self.cache.to_stored(path),
                expected: node.expectation(new_files.contains(path), attempt_began),
                is_written: node.is_written,
            })
            .collect();
        for (index, (path, node)) in self.nodes.iter().enumerate() {
            let (Some(listing), State::Folder(rights)) = (&node.listing, &node.before.state) else {
                continue;
            };
            let digest =
                |listing| digest_listing(&dependencies[index].path, listing, &dependencies);
            let recorded = digest(listing.clone());
            if Sight::of(path).is_folder() && digest(state::list(path)?) != recorded {
                return Err(changed(path));
            }
            dependencies[index].expected = Expected::Listing(*rights, recorded);
        }
        Ok(dependencies)
    }
}

impl Node {
    /// Whether a file that looks as it did before has the same contents too.
    fn check_contents(&mut self, cache: &Cache, path: &[u8]) -> Result<bool, Reason> {
        let needs_digest = match self.contents {
            Some(contents) => contents.proof.is_none(),
            None => self.is_written && self.before.file().is_some(),
        };
        if !needs_digest {
            return Ok(true);
        }
        let now = cache.digests.of(&cache.store, path, &self.before)?;
        // Either the write failed, or it came too soon after the last to show. Both results are
        // right for a file that already has these contents.
        let is_same = self.contents.is_none_or(|before| before.digest == now.digest);
        if is_same {
            self.contents = Some(now);
        }
        Ok(is_same)
    }

    /// `is_replaced` says that the command has put a new file here.
    fn expectation(&self, is_replaced: bool, attempt_began: Time) -> Expected {
        let is_missing = self.before.state == State::Missing;
        let is_leftover = self.before.is_left_from_before(attempt_began);
        match (self.before.file().zip(self.contents), self.interest) {
            (Some((file, contents)), _) => Expected::Contents(file, contents),
            (None, Interest::None | Interest::Glance)
                if is_replaced && (is_missing || is_leftover) =>
            {
                Expected::Leftover { or_missing: true }
            }
            (None, Interest::Existence) if is_replaced && is_leftover => {
                Expected::Leftover { or_missing: false }
            }
            (None, _) => Expected::State(self.before.state.clone()),
        }
    }
}
