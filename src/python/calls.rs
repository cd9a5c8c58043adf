//! Serves the calls that Python makes into the engine while it works on a request.

use std::io;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::channel::Channel;
use super::wire::{self, OsText};
use crate::engine::Engine;
use crate::{suite, tools};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Incoming<T> {
    Done(T),
    Exited(i32),
    /// Diagnostics that Python has printed. It expects no answer.
    Count {
        warnings: usize,
        errors: usize,
    },
    Call(Call),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    DefaultEnvironment { path: Vec<OsText>, own: wire::Environment },
    FolderOfStandIns {},
    ValgrindCommand {},
}

/// How a request ended.
pub enum Reply<T> {
    Done(T),
    /// Python code ended the run, and has printed why.
    Exited(i32),
}

pub struct Server<'a> {
    engine: &'a Engine,
}

impl<'a> Server<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine }
    }

    /// Sends a request, and serves calls until its reply comes.
    pub fn request<T: DeserializeOwned>(
        &mut self,
        channel: &mut Channel,
        request: &Value,
    ) -> io::Result<Reply<T>> {
        channel.send(request)?;
        loop {
            match channel.receive()? {
                Incoming::Done(value) => return Ok(Reply::Done(value)),
                Incoming::Exited(code) => return Ok(Reply::Exited(code)),
                Incoming::Count { warnings, errors } => {
                    self.engine.diagnostics.count(warnings, errors);
                }
                Incoming::Call(call) => channel.send(&self.answer(call))?,
            }
        }
    }

    /// An error becomes a `ValueError` in Python.
    fn answer(&mut self, call: Call) -> Result<Value, String> {
        Ok(match call {
            Call::DefaultEnvironment { path, own } => {
                let path: Vec<_> = path.into_iter().map(Into::into).collect();
                json!(wire::Environment::from(suite::default_environment(&path, &own.into())))
            }
            Call::ValgrindCommand {} => json!(self.engine.settings.valgrind_command()),
            Call::FolderOfStandIns {} => {
                json!(tools::folder_of_stand_ins().ok().map(OsText::new))
            }
        })
    }
}
