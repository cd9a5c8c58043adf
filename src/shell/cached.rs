//! Offers each pipeline to `--cache`.

use std::time::Instant;

use super::pipeline::Ran;
use super::prefixes::Prefixes;
use super::syntax::Command;
use super::{Abort, Shell};
use crate::cache::{Lookup, Request, Session};

impl<'a> Shell<'a> {
    pub(super) fn run_or_replay(
        &mut self,
        commands: &[Command],
        deadline: Option<Instant>,
    ) -> Result<Ran, Abort> {
        let Some(mut session) = self.cache.take() else {
            return self.run_pipeline(commands, deadline);
        };
        let result = self.run_in_session(&mut session, commands, deadline);
        self.cache = Some(session);
        result
    }

    fn run_in_session(
        &mut self,
        session: &mut Session<'a>,
        commands: &[Command],
        deadline: Option<Instant>,
    ) -> Result<Ran, Abort> {
        crate::process::halt_due(deadline).map_or(Ok(()), Err)?;
        let Some(request) = self.request(commands, deadline) else {
            return self.run_pipeline(commands, deadline);
        };
        let lookup = session.look_up(&request).map_err(|error| {
            Abort::Unresolved(format!("cannot restore an output from the cache: {error}"))
        })?;
        match lookup {
            Lookup::Replayed(mut records) => {
                for (index, (record, words)) in records.iter_mut().zip(request.words).enumerate() {
                    (record.words, record.continues_pipeline) = (words, index > 0);
                }
                Ok(Ran { records, timed_out: false, overflowed: false, ended: Instant::now() })
            }
            Lookup::Missed(miss) => {
                // A parked copy has read its libraries already, where no trace saw it.
                let warm_tools = self.context.warm_tools;
                self.context.warm_tools &= !miss.is_recorded();
                let result = session.record(
                    miss,
                    || self.run_pipeline(commands, deadline),
                    |result| Some(&mut result.as_mut().ok().filter(|ran| !ran.overflowed)?.records),
                );
                self.context.warm_tools = warm_tools;
                result
            }
        }
    }

    /// None for what the shell does itself. `echo` into a file is the exception: replaying it keeps
    /// the file's time, so that its readers can be replayed too.
    fn request<'b>(
        &'b self,
        commands: &'b [Command],
        deadline: Option<Instant>,
    ) -> Option<Request<'b>> {
        let (context, state) = (&self.context, &self.state);
        let stages = commands.iter().map(|command| Prefixes::read(&command.words, state).ok());
        let stages: Vec<Prefixes> = stages.collect::<Option<_>>()?;
        if let ([stage], [command]) = (&stages[..], commands)
            && stage
                .builtin_name()
                .is_some_and(|name| name != "echo" || command.redirects.is_empty())
        {
            return None;
        }
        let settings =
            (&state.restrictions, context.test_path, context.kept(), context.tools.policy());
        let rules = [
            (self.is_on_device, "is a %{run} line"),
            (stages.iter().any(Prefixes::expects_crash), "expects a crash"),
            (stages.iter().any(|stage| stage.rest.is_empty()), "lists the environment"),
        ];
        Some(Request {
            test_name: context.test_name,
            identity: format!("{commands:?} {settings:?}"),
            words: commands.iter().map(Command::written_words).collect(),
            programs: stages.iter().filter_map(|stage| Some(&*stage.rest.first()?.text)).collect(),
            environment: state.variables.all(context.environment),
            cwd: &state.cwd,
            deadline,
            must_run: rules.into_iter().find(|(applies, _)| *applies).map(|(_, what)| what),
        })
    }
}
