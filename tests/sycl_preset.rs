//! The SYCL preset's choice of devices, features and command lines. The toolchain here is a pair
//! of scripts that print what the real tools print; `test-e2e/sycl` runs on the real ones.
#![cfg(unix)]

mod common;

use common::{Ran, Scratch};

const SYCL_LS: &str = r#"
device() {
  echo "    Name     : $1"
  echo "        Name              : $2"
  echo "        Aspects           : $3"
  echo "        info::device::sub_group_sizes: $4"
  echo "        Architecture: $5"
}
case "$ONEAPI_DEVICE_SELECTOR/$UR_LOADER_USE_LEVEL_ZERO_V2" in
/) echo "[level_zero:gpu][level_zero:0] Intel(R) oneAPI Unified Runtime over Level-Zero"
   echo "[opencl:cpu][opencl:0] Intel(R) OpenCL"
   echo "[cuda:gpu][cuda:0] NVIDIA CUDA BACKEND" ;;
level_zero:gpu/1) device "Intel(R) oneAPI Unified Runtime over Level-Zero V2" "Arc(TM) A770" gpu 16 intel_gpu_acm_g10 ;;
level_zero:gpu/*) device "Level-Zero" "Arc(TM) A770" "gpu fp16" "8 16 32" intel_gpu_acm_g10 ;;
opencl:cpu/) device OpenCL Xeon "cpu fp16 fp64" "4 8" x86_64 ;;
cuda:gpu/) device CUDA A100 "gpu fp16 fp64" 32 nvidia_gpu_sm_80; device CUDA T4 "gpu fp16" 32 nvidia_gpu_sm_75 ;;
*) echo "Platforms: 0" ;;
esac"#;

fn run(test: &str, params: &[&str]) -> Ran {
    let suite = Scratch::new()
        .file("lit.yaml", "extends: sycl\n")
        .script("bin/sycl-ls", SYCL_LS)
        .script("bin/clang++", "")
        .file("t.cpp", test);
    let mut command = suite.command(&[".", "-a", "--path=bin"]);
    let mut ran = Ran::of(command.args(params.iter().map(|param| format!("--param={param}"))));
    ran.stdout = ran.stdout.replace(suite.root().to_str().unwrap(), "");
    ran
}

fn devices_that_satisfy(expression: &str, params: &[&str]) -> Vec<String> {
    let ran =
        run(&format!("REQUIRES: {expression}\nRUN: %{{build}}\nRUN: %{{run}} true\n"), params);
    let passed =
        ran.assert_code(0).verdicts().into_iter().filter(|(_, verdict)| *verdict == "PASS");
    passed
        .map(|(name, _)| name.trim_start_matches("t.cpp [").trim_end_matches(']').into())
        .collect()
}

#[test]
fn features_are_probed_for_each_device() {
    let with = |expression| devices_that_satisfy(expression, &[]);
    assert_eq!(
        with("aspect-fp16, run-mode, build-mode"),
        ["cuda:gpu", "level_zero:gpu", "opencl:cpu"]
    );
    assert_eq!(with("aspect-fp64"), ["opencl:cpu"]);
    assert_eq!(with("sg-32, gpu"), ["cuda:gpu", "level_zero:gpu"]);
    assert_eq!(with("arch-intel_gpu_acm_g10, gpu-intel-dg2, gpu-arc-tm-a770"), ["level_zero:gpu"]);
    assert_eq!(with("target-nvidia, !arch-{{.*}}, any-device-is-opencl"), ["cuda:gpu"]);
    let adapters = ["sycl_devices=level_zero_v1:gpu;level_zero_v2:gpu"];
    assert_eq!(devices_that_satisfy("level_zero_v2_adapter", &adapters), ["level_zero_v2:gpu"]);
}

#[test]
fn lines_are_logged_as_the_sycl_suite_logs_them() {
    let test = "RUN: %{build} -o %t.out\nRUN: %{l0_leak_check} %{run} true\nRUN: %{run-unfiltered-devices} true all\n";
    run(test, &["sycl_devices=level_zero_v2:gpu;cuda:gpu"])
        .assert_code(0)
        .assert_says("/bin/clang++ -Werror -fsycl -fsycl-targets=spir64,nvptx64-nvidia-cuda /t.cpp -o")
        .assert_says("\nenv UR_L0_LEAKS_DEBUG=1 env env UR_LOADER_USE_LEVEL_ZERO_V2=1 ONEAPI_DEVICE_SELECTOR=level_zero:gpu  true\n")
        .assert_says("\ntrue all\n");
}

#[test]
fn the_new_offload_model_adds_a_feature_and_a_flag() {
    let test = "RUN: %{build} %if new-offload-model %{-DNEW%}\n";
    for on in ["enable_new_offload_model", "enable_new_offload_model=True"] {
        run(test, &[on]).assert_says(" --offload-new-driver ").assert_says("-DNEW");
    }
    run(test, &["enable_new_offload_model=false"])
        .assert_code(0)
        .assert_never_says("--offload-new")
        .assert_never_says("-DNEW");
}

#[test]
fn build_only_builds_whatever_some_device_might_run() {
    let targets = ["test-mode=build-only", "sycl_build_targets=spir;amd"];
    assert_eq!(devices_that_satisfy("aspect-fp64 && !gpu", &targets), ["amd", "spir"]);
    assert_eq!(devices_that_satisfy("gpu && target-amd", &targets), ["amd"]);
    assert!(devices_that_satisfy("gpu && windows", &targets).is_empty());
    run("RUN: %{build}\nRUN: %{run} false\n", &targets)
        .assert_code(0)
        .assert_says("--offload-arch=gfx1030");
}

#[test]
fn a_device_that_is_misspelt_or_absent_is_an_error() {
    run("RUN: true\n", &["sycl_devices=levelzero:gpu"])
        .assert_code(2)
        .assert_says("did you mean 'level_zero:gpu'?");
    run("RUN: true\n", &["sycl_devices=hip:gpu"])
        .assert_code(2)
        .assert_says("variant 'hip:gpu' is not available");
    run("RUN: true\n", &["dpcpp_compiler=/absent"])
        .assert_code(2)
        .assert_says("which is not a program");
}
