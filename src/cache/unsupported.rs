//! On systems where commands cannot be traced there is never a cache.

use std::io;
use std::marker::PhantomData;
use std::path::Path;

use super::{Lookup, Request, Scope, Tally};
use crate::outcome::CommandRecord;
use crate::process::Tree;
use crate::settings::CacheSettings;

pub enum Cache {}

pub enum Miss {}

pub struct Session<'a>(Miss, PhantomData<Scope<'a>>);

impl Cache {
    pub fn open(_: CacheSettings) -> io::Result<Self> {
        Err(io::Error::other("it needs Linux on x86-64"))
    }

    pub fn begin_run(&self, _: Option<&Path>) -> io::Result<()> {
        match *self {}
    }

    pub fn tally(&self) -> Tally {
        match *self {}
    }
}

impl Miss {
    pub fn is_recorded(&self) -> bool {
        match *self {}
    }
}

impl<'a> Session<'a> {
    pub fn new(scope: Scope<'a>, _: &mut Tree) -> Self {
        match *scope.cache {}
    }

    pub fn look_up(&mut self, _: &Request) -> io::Result<Lookup> {
        match self.0 {}
    }

    pub fn record<T: Send>(
        &mut self,
        _: Miss,
        _: impl FnOnce() -> T + Send,
        _: impl FnOnce(&mut T) -> Option<&mut [CommandRecord]>,
    ) -> T {
        match self.0 {}
    }
}
