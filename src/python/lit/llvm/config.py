"""`llvm_config`: sets up a suite's environment, features and tools from an LLVM build."""

from __future__ import annotations

import errno
import os
import re
import sys

import lit.util
from lit.llvm import _clang, _features
from lit.llvm.subst import FindTool, ToolSubst

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, Sequence

    from lit.LitConfig import LitConfig

_UNIX_TOOLS = ["cmp.exe", "diff.exe", "echo.exe", "grep.exe", "sed.exe"]
_LINKERS = ("ld.lld", "lld-link", "ld64.lld", "wasm-ld")


def user_is_root() -> bool:
    return "non-root-user" not in _features.of_machine()


def _as_list(values: str | Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


class LLVMConfig:
    _has_named_unix_tools = False

    def __init__(self, lit_config: LitConfig, config: Any) -> None:
        self.lit_config = lit_config
        self.config = config
        params = lit_config.params

        self.use_lit_shell = os.name == "nt" or lit_config.update_tests
        if choice := os.environ.get("LIT_USE_INTERNAL_SHELL"):
            self.use_lit_shell = lit.util.pythonize_bool(choice)
            if lit_config.update_tests and not self.use_lit_shell:
                print("note: --update-tests is not supported when using external shell")
        if os.name == "nt":
            self._use_unix_tools()
            self.with_system_environment(["PLATFORM", "SystemDrive", "SystemRoot", "TEMP", "TMP"])

        features = config.available_features
        features.update(_features.of_machine(), _features.of_build(config))
        if lit.util.pythonize_bool(params.get("run_long_tests")):
            features.add("long_tests")

        if lit.util.pythonize_bool(params.get("use_gmalloc")):
            library = params.get("gmalloc_path", "/usr/lib/libgmalloc.dylib")
            self.with_environment("DYLD_INSERT_LIBRARIES", library)
        compiler, may_leak = getattr(config, "host_cxx", None), {"asan", "x86_64-apple"} <= features
        if may_leak and self.get_clang_has_lsan(compiler, config.target_triple):
            self.with_environment("ASAN_OPTIONS", "detect_leaks=1", append_path=True)

    def _use_unix_tools(self) -> None:
        """Puts `grep` and its kin on a Windows `PATH`, from Git's copy if there is no other."""
        chosen, path = getattr(self.config, "lit_tools_dir", None), self.config.environment["PATH"]
        folder = self.lit_config.getToolsPath(chosen, path, _UNIX_TOOLS)
        folder = folder or lit.util.whichTools(_UNIX_TOOLS, os.pathsep.join(_git_tool_folders()))
        if folder:
            self.with_environment("PATH", folder, append_path=True)
        if not LLVMConfig._has_named_unix_tools:
            LLVMConfig._has_named_unix_tools = True
            shown = self.lit_config.with_chosen_slashes(str(folder))
            self.lit_config.note(f"using lit tools: {shown}")

    def with_environment(self, variable: str, value: Any, append_path: bool = False) -> None:
        """Sets a variable. With `append_path`, moves one or more folders to the front of it."""
        if append_path:
            present = self.config.environment.get(variable)
            front, rest = (
                [os.path.normcase(os.path.normpath(folder)) for folder in folders]
                for folders in (_as_list(value), present.split(os.pathsep) if present else ())
            )
            front = list(dict.fromkeys(front))
            for folder in front:
                if folder in rest:
                    rest.remove(folder)
            value = os.pathsep.join(front + rest)
        self.config.environment[variable] = value

    def with_system_environment(
        self, variables: str | Iterable[str], append_path: bool = False
    ) -> None:
        for name in filter(os.environ.get, _as_list(variables)):
            self.with_environment(name, os.environ[name], append_path)

    def clear_environment(self, variables: Iterable[str]) -> None:
        for name in variables:
            self.config.environment.pop(name, None)

    def get_process_output(self, command: list[str]) -> tuple[str, str]:
        try:
            return lit.util.executeCommand(command, env=self.config.environment)[:2]
        except OSError as error:
            self.lit_config.fatal(f"Could not run process {command}: {error.strerror}")

    def check_process_success(self, command: list[str]) -> bool:
        return lit.util.executeCommand(command, env=self.config.environment)[2] == 0

    def feature_config(self, features: Sequence[tuple[str, Any]]) -> None:
        """Asks `llvm-config` each flag. A function or a table of regexes reads each answer."""
        program = os.path.join(self.config.llvm_tools_dir, "llvm-config")
        answers = self.get_process_output([program, *(flag for flag, _ in features)])[0]
        for (_, reader), answer in zip(features, answers.split("\n")):
            self.config.available_features.update(
                reader(answer)
                if callable(reader)
                else [name for regex, name in reader.items() if re.search(regex, answer)]
            )

    def add_tool_substitutions(
        self, tools: Iterable[str | ToolSubst], search_dirs: str | Iterable[str] | None = None
    ) -> bool:
        """Adds all the substitutions, or none if a tool marked `break` is missing."""
        path = os.pathsep.join(_as_list(search_dirs or [self.config.llvm_tools_dir]))
        pairs = []
        for tool in tools:
            resolved = (tool if isinstance(tool, ToolSubst) else ToolSubst(tool)).resolve(
                self, path
            )
            if resolved:
                pattern, pipe, command = resolved
                if not command:
                    return False
                pairs.append((pattern, pipe + command))
        self.config.substitutions.extend(pairs)
        return True

    def add_err_msg_substitutions(self) -> None:
        """`%errc_ENOENT` and its kin. A build passes its C++ library's wording, which may differ."""
        names = ("ENOENT", "EISDIR", "EINVAL", "EACCES")
        given = getattr(self.config, "errc_messages", "")
        texts = given.split(";") if given else [os.strerror(getattr(errno, name)) for name in names]
        self.config.substitutions.extend(
            (f"%errc_{name}", f"'{text}'") for name, text in zip(names, texts)
        )

    def use_default_substitutions(self) -> None:
        self.config.substitutions.append(("%python", f'"{sys.executable}"'))
        # `count` and `not` are everyday words, so they are replaced only after a pipe.
        piped = [
            ToolSubst(rf"\| \b{name}\b", FindTool(name), verbatim=True, unresolved="fatal")
            for name in ("count", "not")
        ]
        self.add_tool_substitutions([ToolSubst("FileCheck", unresolved="fatal"), *piped])
        self.add_err_msg_substitutions()

    def use_llvm_tool(
        self,
        name: str,
        search_env: str | None = None,
        required: bool = False,
        quiet: bool = False,
        search_paths: Iterable[str] | None = None,
        use_installed: bool = False,
    ) -> str | None:
        """Finds a tool: by the variable `search_env`, in the build, or if allowed on `PATH`."""
        environment = self.config.environment
        tool: str | None = environment.get(search_env)
        if not tool:
            folders = [self.config.llvm_tools_dir] if search_paths is None else search_paths
            tool = lit.util.which(name, os.pathsep.join(folders))
        if use_installed:
            tool = tool or lit.util.which(name, environment["PATH"])
        if required:
            tool = tool or lit.util.stand_in(name)
        if tool:
            tool = self.lit_config.with_chosen_slashes(os.path.normpath(tool))
            if not quiet:
                self.lit_config.note(f"using {name}: {tool}")
        elif required:
            hint = f", try setting {search_env} in your environment" if search_env else ""
            self.lit_config.fatal(f"couldn't find '{name}' program{hint}")
        return tool

    def _folders(self, *attributes: str) -> list[str]:
        """The values of those site attributes that are set. `{}` stands for the suite's name."""
        names = (attribute.format(self.config.name.lower()) for attribute in attributes)
        return [folder for name in names if (folder := getattr(self.config, name, None))]

    def _tool_folders(self, project: str, additional: Iterable[str]) -> list[str]:
        own = self._folders("{}_tools_dir", f"{project}_tools_dir", "llvm_tools_dir")
        return [*additional, *own]

    def use_lld(
        self,
        additional_tool_dirs: Iterable[str] = (),
        required: bool = True,
        use_installed: bool = False,
    ) -> bool:
        """Makes each flavour of lld available. Returns whether all were found."""
        folders = self._tool_folders("lld", additional_tool_dirs)
        libraries = self._folders("{}_libs_dir", "lld_libs_dir", "llvm_shlib_dir", "llvm_libs_dir")
        self.with_environment("PATH", folders, append_path=True)
        self.with_environment("LD_LIBRARY_PATH", libraries, append_path=True)
        tools = []
        for name in _LINKERS:
            if path := self.use_llvm_tool(name, None, required, False, folders, use_installed):
                # The name is also a value, as in `-flavor ld.lld` and `-fuse-ld=ld.lld`.
                before = r"\b(?<![\.\-\^\/\\<])(?<!-flavor\s)(?<!=)"
                tools.append(
                    ToolSubst(rf"{before}{re.escape(name)}\b(?![\.\-])", path, verbatim=True)
                )
                self.config.available_features.add(name)
        self.add_tool_substitutions(tools)
        return len(tools) == len(_LINKERS)

    def clang_setup(self, additional_tool_dirs: Iterable[str] = ()) -> None:
        """Prepares for clang or a tool built on it, without looking for clang itself."""
        self.clear_environment(_clang.DISTURBING_VARIABLES)
        tools = self._tool_folders("clang", additional_tool_dirs)
        libraries = self._folders("{}_libs_dir", "llvm_shlib_dir", "llvm_libs_dir")
        library_path = "LIBPATH" if sys.platform.startswith("aix") else "LD_LIBRARY_PATH"
        self.with_environment("PATH", tools, append_path=True)
        self.with_environment(library_path, libraries, append_path=True)

        pairs = self.config.substitutions
        for key, name in (("%llvmshlibdir", "llvm_shlib_dir"), ("%pluginext", "llvm_plugin_ext")):
            pairs.extend((key, value) for value in self._folders(name))
        itanium = microsoft = on_host = ""
        if target := self.config.target_triple:
            itanium = self.normalize_triple(self.make_itanium_abi_triple(target))
            microsoft = self.make_msabi_triple(target)
        else:
            self.lit_config.note(
                "No default target triple was found, some tests may fail as a result."
            )
        if self.config.host_triple not in (None, "", "@LLVM_HOST_TRIPLE@"):
            on_host = "--target=" + self.make_itanium_abi_triple(self.config.host_triple)
        pairs += [
            ("%itanium_abi_triple", itanium),
            ("%ms_abi_triple", microsoft),
            ("%target_itanium_abi_host_triple", on_host),
            *_clang.standards(),
        ]

    def use_clang(
        self,
        additional_tool_dirs: Iterable[str] = (),
        additional_flags: Iterable[str] = (),
        required: bool = True,
        use_installed: bool = False,
    ) -> None:
        """Finds clang, as `config.clang`, and defines `%clang` and its kin."""
        self.clang_setup(additional_tool_dirs)
        folders = self._tool_folders("clang", additional_tool_dirs)
        clang = self.use_llvm_tool("clang", "CLANG", required, False, folders, use_installed)
        self.config.clang = clang
        if clang:
            self.config.available_features.add("clang")
            headers = self.get_clang_builtin_include_dir(clang)
            self.add_tool_substitutions(_clang.drivers(clang, headers, list(additional_flags)))
            self.config.substitutions.append(("%resource_dir", headers))
        self.config.substitutions.extend(_clang.prohibitions())

    def get_clang_builtin_include_dir(self, clang: str) -> str:
        folder = self.get_process_output([clang, "-print-file-name=include"])[0].strip()
        if not folder:
            self.lit_config.fatal(f"Couldn't find the include dir for Clang ('{clang}')")
        return folder.replace("\\", "/") if os.name == "nt" and not self.use_lit_shell else folder

    def clang_has_bounds_safety(self, additional_flags: Iterable[str] | None = None) -> bool:
        clang = self.config.clang
        probe = [clang, *(additional_flags or ()), "-fbounds-safety", "-###"]
        return bool(clang) and os.path.exists(clang) and self.check_process_success(probe)

    def get_clang_has_lsan(self, clang: str | None, triple: str) -> bool:
        banner = self.get_process_output([clang.split()[0], "--version"])[0] if clang else ""
        if "clang" not in banner:
            self.lit_config.warning(
                f"the suite uses sanitizers, but config.host_cxx ({clang}) is not clang"
            )
            return False
        if re.match("x86_64.*-apple", triple):
            major = re.search(r"version (\d+)", banner)
            return bool(
                major and int(major[1]) >= 5 and not re.search("Apple (LLVM|clang)", banner)
            )
        return "-linux" in triple

    def normalize_triple(self, triple: str) -> str:
        """Gives a triple of three parts its fourth."""
        return triple if triple.count("-") > 2 else f"{triple}-unknown"

    def _split_triple(self, triple: str, abi: str) -> tuple[str, ...]:
        parts = re.match(r"(\w+)-(\w+)-(\w+)", triple)
        if not parts:
            self.lit_config.fatal(f"Could not turn '{triple}' into {abi} ABI triple")
        return parts.groups()

    def make_itanium_abi_triple(self, triple: str) -> str:
        parts = self._split_triple(triple, "Itanium")
        return "-".join([*parts, "gnu"]) if parts[2].lower() == "windows" else triple

    def make_msabi_triple(self, triple: str) -> str:
        machine, vendor, system = map(str.lower, self._split_triple(triple, "MS"))
        if system == "windows" and triple.endswith("-msvc"):
            return triple
        is_x86 = re.match(r"x86|amd64$|i\d86", machine)
        return f"{machine}-{vendor}-windows-msvc" if is_x86 else "i686-pc-windows-msvc"


def _git_tool_folders() -> list[str]:
    """Where the registry says that Git for Windows keeps its Unix tools."""
    folders: list[str] = []
    if sys.platform == "win32":
        import winreg

        for view in (0, winreg.KEY_WOW64_64KEY):
            for hive in (winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER):
                try:
                    access = winreg.KEY_READ | view
                    with winreg.OpenKey(hive, r"SOFTWARE\GitForWindows", 0, access) as key:
                        root = winreg.QueryValueEx(key, "InstallPath")[0]
                    folders.append(os.path.join(root, "usr", "bin"))
                except OSError:
                    pass
    return folders
