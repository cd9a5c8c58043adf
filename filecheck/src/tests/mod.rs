//! Tests on generated cases. `tests/filecheck_cli.rs` in the `fastlit` package has the written ones.

mod differential;
mod fast_paths;
mod generator;
mod regexes;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};

use bstr::{BString, ByteSlice};

use crate::cli::{Host, Invocation, Output};
use crate::search::Tuning;

const CHECK_FILE: &str = "check.txt";

#[derive(Debug, Default)]
struct Case {
    flags: Vec<String>,
    filecheck_opts: Option<String>,
    check: BString,
    input: BString,
}

impl Case {
    fn args(&self) -> impl Iterator<Item = OsString> {
        [CHECK_FILE].into_iter().chain(self.flags.iter().map(String::as_str)).map(OsString::from)
    }

    fn run(&self, program: &OsStr, tuning: Tuning) -> Output {
        let args: Vec<_> = [program.to_owned()].into_iter().chain(self.args()).collect();
        match Invocation::parse(&args, self.filecheck_opts.as_deref().map(OsStr::new)) {
            Ok(mut invocation) => {
                invocation.tuning = tuning;
                invocation.run(&mut &*self, &|| false)
            }
            Err(error) => error.into_output(),
        }
    }
}

impl Host for &Case {
    fn open_file(&mut self, path: &OsStr) -> io::Result<Box<dyn Read + '_>> {
        if path == CHECK_FILE {
            Ok(Box::new(self.check.as_bytes()))
        } else {
            Err(io::Error::from_raw_os_error(2))
        }
    }

    fn open_stdin(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.input.as_bytes()))
    }

    fn stderr_is_terminal(&self) -> bool {
        false
    }
}
