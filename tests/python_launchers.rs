//! The scripts through which builds start lit: our shims, an LLVM build's, and a project's own.

mod common;

use std::process::Command;

use common::{Ran, Scratch};

fn python() -> Command {
    let usual = if cfg!(windows) { "python" } else { "python3" };
    Command::new(std::env::var_os("FASTLIT_PYTHON").unwrap_or(usual.into()))
}

fn with_shims() -> Scratch {
    let suite =
        Scratch::python("print('python is', sys.executable)").file("report/a.test", "RUN: echo");
    suite.run(&["shims", "my bin"]).assert_code(0);
    suite
}

#[test]
fn the_launchers_run_directly_and_through_python() {
    let suite = with_shims();
    for name in ["llvm-lit", "lit"] {
        let launcher = suite.path(&format!("my bin/{name}"));
        let mut through_python = python();
        through_python.arg(&launcher).env("FASTLIT_PYTHON", "not-this-one");
        for mut command in [Command::new(&launcher), through_python] {
            // Under these names `report` is a folder, not a subcommand.
            let ran = Ran::of(command.arg("report").current_dir(suite.root()));
            ran.assert_code(0).assert_verdicts(&[("report/a.test", "PASS")]);
        }
        let ran = Ran::of(python().arg(&launcher).arg("missing").current_dir(suite.root()));
        ran.assert_code(2).assert_says(&format!("{name}: warning:"));
    }
}

#[test]
fn the_tools_are_written_too() {
    let suite = with_shims().file("check", "CHECK: here");
    let tool = |name: &str, args: &[&str]| {
        Ran::of(Command::new(suite.path("my bin").join(name)).args(args).current_dir(suite.root()))
            .code
    };
    assert_eq!(tool("FileCheck", &["check", "--input-file=check"]), 0);
    assert_eq!(tool("FileCheck", &["check", "--input-file=lit.cfg.py"]), 1);
    assert_eq!([tool("count", &["0"]), tool("count", &["1"])], [0, 1]);
}

#[test]
fn shims_replace_their_own_files_and_no_others() {
    let suite = with_shims();
    suite.run(&["shims", "my bin"]).assert_code(0);
    suite.write("bin/llvm-lit", "precious");
    suite.run(&["shims", "bin"]).assert_code(2).assert_says("llvm-lit").assert_says("--force");
    assert!(suite.read("bin/llvm-lit") == "precious" && !suite.path("bin/lit").exists());
    suite.run(&["shims", "bin", "--force"]).assert_code(0);
    assert_ne!(suite.read("bin/llvm-lit"), "precious");
}

/// A source tree, and a build folder whose launcher leads from the one's config to the other's.
fn build_tree(search_path: &str) -> Scratch {
    let launcher = format!(
        r#"
import os, sys
def path(*parts): return os.path.realpath(os.path.join(os.path.dirname(__file__), "..", *parts))
config_map = {{os.path.normcase(path("src", "lit.cfg.py")): path("build", "lit.site.cfg.py")}}
{search_path}
if __name__ == "__main__":
    from lit.main import main
    main({{"config_map": config_map, "mode": "built-in"}})
"#
    );
    let site = "config.test_exec_root = os.path.dirname(__file__)\nconfig.from_site = True\n\
                lit_config.load_config(config, os.path.join(config.test_exec_root, '../src/lit.cfg.py'))";
    let config = "import lit.llvm\nconfig.test_source_root = os.path.dirname(__file__)\n\
                  print(config.from_site, lit_config.params['mode'], getattr(lit.llvm, 'WHOSE', 'ours'))";
    Scratch::new()
        .file("build/llvm-lit", launcher)
        .file("build/lit.site.cfg.py", site)
        .file("src/lit.cfg.py", format!("{}{config}", common::PYTHON_CONFIG))
        .file("src/a.test", "RUN: echo")
}

#[test]
fn llvm_lit_gives_its_map_its_params_and_its_trees_lit_llvm() {
    let tree = build_tree("sys.path.insert(0, path('utils'))")
        .file("utils/lit/__init__.py", "raise SystemExit('the tree has its own runner')")
        .file("utils/lit/llvm/__init__.py", "from lit.llvm.config import WHOSE")
        .file("utils/lit/llvm/config.py", "import lit.util\nWHOSE = 'theirs'");
    let ran = tree.run(&["--llvm-lit", "build/llvm-lit", "src/a.test"]);
    ran.assert_code(0).assert_says("True built-in theirs");
    assert!(tree.path("build/Output").is_dir());
    tree.run(&["--llvm-lit", "build/llvm-lit", "-Dmode=typed", "src"]).assert_says("True typed");
    tree.run(&["src"]).assert_code(2);
}

#[test]
fn a_wrong_llvm_lit_is_refused() {
    let tree = build_tree("");
    tree.run(&["shims", "shims"]).assert_code(0);
    for script in ["missing", "src/a.test", "shims/llvm-lit"] {
        tree.run(&["--llvm-lit", script, "src"])
            .assert_code(2)
            .assert_says(script.rsplit('/').next().unwrap());
    }
}

#[test]
fn lit_main_starts_fastlit_with_built_in_params() {
    let package = std::path::absolute("src/python").unwrap();
    let tree = build_tree(&format!("sys.path.insert(0, r'{}')", package.display()));
    let mut command = python();
    command.args(["-B", "build/llvm-lit", "src"]).env("FASTLIT_EXECUTABLE", common::FASTLIT);
    Ran::of(command.current_dir(tree.root())).assert_code(0).assert_says("True built-in ours");
}
