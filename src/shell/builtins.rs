//! The commands that lit's shell runs itself, and only outside pipelines.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::lexer::Word;
use super::redirects::{Redirections, Route};
use super::syntax::Redirect;
use super::{Abort, State, escapes, glob};
use crate::process::{self, Limit};
use crate::text::python_repr;
use crate::tools::python_style::{Options, os_error, resolved};

pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Word],
    pub redirects: &'a [Redirect],
    pub state: &'a mut State,
    pub deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub failed: bool,
}

type Builtin = fn(Call) -> Result<Reply, Abort>;

pub fn exists(name: &str) -> bool {
    named(name).is_some()
}

pub fn run(call: Call) -> Result<Reply, Abort> {
    named(call.name).ok_or_else(|| Abort::refusal(format!("'{}' is not built in", call.name)))?(
        call,
    )
}

fn named(name: &str) -> Option<Builtin> {
    Some(match name {
        "cd" | "pushd" => change_folder,
        "popd" => popd,
        "export" => export,
        "echo" | "@echo" => echo,
        "mkdir" => mkdir,
        "rm" => rm,
        "umask" => umask,
        "ulimit" => ulimit,
        ":" => colon,
        _ => return None,
    })
}

impl<'a> Call<'a> {
    fn only_argument(&self) -> Result<&'a Word, Abort> {
        match self.args {
            [only] => Ok(only),
            _ => Err(Abort::refusal(format!("'{}' supports only one argument", self.name))),
        }
    }

    fn require_unix(&self) -> Result<(), Abort> {
        cfg!(unix)
            .then_some(())
            .ok_or_else(|| Abort::refusal(format!("'{}' not supported on this system", self.name)))
    }

    fn number(&self, word: &Word, radix: u32) -> Result<i64, Abort> {
        let digits = word.text.strip_prefix("0o").filter(|_| radix == 8).unwrap_or(&word.text);
        i64::from_str_radix(digits.trim(), radix).map_err(|_| {
            let (name, text) = (self.name, python_repr(&word.text));
            Abort::refusal(format!(
                "Error: '{name}': invalid literal for int() with base {radix}: {text}"
            ))
        })
    }

    fn options<'b>(&self, args: &'b [OsString], letters: &str) -> Result<Options<'b>, Abort> {
        let name = self.name;
        let options = Options::parse(args, letters, &[])
            .map_err(|reason| Abort::refusal(format!("Unsupported: '{name}':  {reason}")))?;
        if options.operands.is_empty() {
            return Err(Abort::refusal(format!("Error: '{name}' is missing an operand")));
        }
        Ok(options)
    }
}

impl Reply {
    fn complain(&mut self, message: String) {
        self.stderr += &message;
        self.failed = true;
    }
}

/// As in lit, a folder that does not exist fails only the commands that then run in it.
fn change_folder(call: Call) -> Result<Reply, Abort> {
    let [folder] = &glob::expand(call.only_argument()?, &call.state.cwd)[..] else {
        return Err(Abort::refusal(format!("'{}' supports only one argument", call.name)));
    };
    let entered = resolved(&call.state.cwd, folder);
    let left = std::mem::replace(&mut call.state.cwd, entered);
    if call.name == "pushd" {
        call.state.folder_stack.push(left);
    }
    Ok(Reply::default())
}

fn popd(call: Call) -> Result<Reply, Abort> {
    if !call.args.is_empty() {
        return Err(Abort::refusal("'popd' does not support arguments"));
    }
    call.state.cwd = call
        .state
        .folder_stack
        .pop()
        .ok_or_else(|| Abort::refusal("popd: directory stack empty"))?;
    Ok(Reply::default())
}

fn export(call: Call) -> Result<Reply, Abort> {
    call.only_argument()?;
    call.state.variables.apply(call.args);
    Ok(Reply::default())
}

/// lit passes `:` whatever follows it, so a redirection that cannot be made is no failure.
fn colon(call: Call) -> Result<Reply, Abort> {
    match Redirections::open(call.redirects, &call.state.cwd, call.deadline) {
        Err(halted @ Abort::Halted(_)) => Err(halted),
        _ => Ok(Reply::default()),
    }
}

fn echo(call: Call) -> Result<Reply, Abort> {
    let redirections = Redirections::open(call.redirects, &call.state.cwd, call.deadline)?;
    if redirections.input.is_some() || redirections.routes[1] != Route::Err {
        return Err(Abort::refusal(format!(
            "stdin and stderr redirects not supported for {}",
            call.name
        )));
    }
    let flag_count =
        call.args.iter().take_while(|word| word.text == "-e" || word.text == "-n").count();
    let (flags, words) = call.args.split_at(flag_count);
    let has = |flag: &str| flags.iter().any(|word| word.text == flag);
    let mut text = String::new();
    for (index, word) in glob::expand_all(words, &call.state.cwd).iter().enumerate() {
        let word = word.to_string_lossy();
        text += if index == 0 { "" } else { " " };
        text += &if has("-e") {
            escapes::decode(&word).map_err(Abort::Unresolved)?.into()
        } else {
            word
        };
    }
    text += if has("-n") { "" } else { "\n" };
    let mut reply = Reply::default();
    match redirections.routes[0] {
        Route::Out => reply.stdout = text,
        Route::Err => reply.stderr = text,
        Route::File(index) => redirections.files[index].write(text.as_bytes())?,
    }
    Ok(reply)
}

fn mkdir(call: Call) -> Result<Reply, Abort> {
    let args = glob::expand_all(call.args, &call.state.cwd);
    let options = call.options(&args, "p")?;
    let mut reply = Reply::default();
    for operand in &options.operands {
        let folder = call.state.cwd.join(operand);
        let made = fs::DirBuilder::new().recursive(options.has("p")).create(&folder);
        let Some(error) = made.err().filter(|_| !folder.is_dir()) else { continue };
        let shown = resolved(&call.state.cwd, operand);
        if options.has("p") || process::is_shortage(&error) {
            return Err(Abort::cannot("make a folder", &error, &shown));
        }
        reply.complain(format!("Error: 'mkdir' command failed, {}\n", os_error(&error, shown)));
    }
    Ok(reply)
}

fn rm(call: Call) -> Result<Reply, Abort> {
    let args = glob::expand_all(call.args, &call.state.cwd);
    let options = call.options(&args, "frR")?;
    let (force, recursive) = (options.has("f"), options.has("r") || options.has("R"));
    let cwd = &call.state.cwd;
    let mut reply = Reply::default();
    for operand in &options.operands {
        // An empty operand must not come to mean the current folder, nor `link/` the link's target.
        let path: PathBuf = match Path::new(operand).file_name() {
            _ if operand.is_empty() => PathBuf::new(),
            Some(_) => cwd.join(operand).components().collect(),
            None => resolved(cwd, operand),
        };
        let removed = match path.symlink_metadata() {
            Err(_) if force => continue,
            Ok(found) if found.is_dir() && !recursive => {
                reply.complain(format!(
                    "Error: {} is a directory\n",
                    resolved(cwd, operand).display()
                ));
                continue;
            }
            found => found.and_then(|found| process::remove(&path, found.file_type(), force)),
        };
        match removed {
            Ok(()) => {}
            Err(error) if process::is_shortage(&error) => {
                return Err(Abort::cannot("remove", &error, &path));
            }
            Err(error) => {
                reply.complain(format!(
                    "Error: 'rm' command failed, {}",
                    os_error(&error, resolved(cwd, operand))
                ));
            }
        }
    }
    Ok(reply)
}

fn umask(call: Call) -> Result<Reply, Abort> {
    call.require_unix()?;
    let mask = call.number(call.only_argument()?, 8)?;
    call.state.restrictions.umask = Some(mask as u32 & 0o777);
    Ok(Reply::default())
}

fn ulimit(call: Call) -> Result<Reply, Abort> {
    call.require_unix()?;
    let [option, value] = call.args else {
        return Err(Abort::refusal("'ulimit' requires two arguments"));
    };
    let value = if value.text == "unlimited" { -1 } else { call.number(value, 10)? };
    let limit = Limit::from_option(&option.text).ok_or_else(|| {
        Abort::refusal(format!("'ulimit' does not support option: {}", option.text))
    })?;
    let unit = if option.text == "-v" || option.text == "-s" { 1024 } else { 1 };
    let limits = &mut call.state.restrictions.limits;
    limits.retain(|(earlier, _)| *earlier != limit);
    limits.push((limit, value.cast_unsigned().saturating_mul(unit)));
    Ok(Reply::default())
}
