# The preset for SYCL suites in the style of intel/llvm's sycl/test-e2e: `extends: sycl`.
# docs/sycl.md describes it.
name: SYCL
suffixes: [.cpp]
excludes: [Inputs]

params:
  dpcpp_compiler: {default: ""}
  sycl_devices: {default: all}
  sycl_build_targets: {default: spir}
  test-mode: {choices: [full, build-only, run-only], default: full}
  enable_new_offload_model: {type: bool, default: false}
  cxx_flags: {default: ""}
  run_launcher: {default: ""}
  amd_arch: {default: gfx1030}
  # How many commands may use each GPU at once.
  gpu_slots: {type: int, default: 1}
  # On: without a SYCL compiler and device the tests are UNSUPPORTED. Off: that is an error.
  sycl_optional: {type: bool, default: false}

phase: ${test-mode}
timeout: 600
refused_directives: ["RUN-IF:"]

pass_env:
  [OCL_ICD_FILENAMES, OCL_ICD_VENDORS, CL_CONFIG_DEVICES, SYCL_DEVICE_ALLOWLIST,
   SYCL_CONFIG_FILE_NAME, VK_ADD_LAYER_PATH, XDG_CACHE_HOME, ROCM_PATH, CUDA_PATH, C_INCLUDE_PATH,
   CPLUS_INCLUDE_PATH]
env: {UR_LOG_CALLBACK: disabled}

run_phase_keys: ["%{run-aux}"]
all_variants_keys: ["%{run-unfiltered-devices}"]
separators: {"%{sycl_triple}": ","}

substitutions:
  "%{build}": "%clangxx -fsycl %{sycl_target_opts} %s"
  "%{sycl_target_opts}": "-fsycl-targets=%{sycl_triple}%{target_extra_opts}"
  "%{target_extra_opts}": ""
  "%{run}": "%{run} ${run_launcher}"
  "%{run-unfiltered-devices}": "${run_launcher}"
  "%{l0_leak_check}": env UR_L0_LEAKS_DEBUG=1

when:
  - if: windows
    substitutions:
      "%{l0_leak_check}": "%{l0_leak_check} SYCL_ENABLE_DEFAULT_CONTEXTS=0"

  # A plain clang++ is a SYCL compiler only if sycl-ls is installed beside it.
  - if: dpcpp_compiler
    tools: {compiler: "${dpcpp_compiler}"}
    when:
      - if: "!compiler"
        error: "dpcpp_compiler is '${dpcpp_compiler}', which is not a program"
  - if: "!dpcpp_compiler"
    tools:
      sycl-ls: sycl-ls
      compiler: ["${sycl-ls.dir}/icpx", "${sycl-ls.dir}/clang++", icpx]
  - if: "!compiler && !sycl_optional"
    error: no SYCL compiler is on PATH; give --param dpcpp_compiler=PATH
  - if: "!compiler"
    unsupported: true
  - if: compiler
    tools:
      sycl-ls: ["${compiler.dir}/sycl-ls", sycl-ls]
    prepend_env:
      PATH: "${compiler.dir}"
      LD_LIBRARY_PATH: "${compiler.dir}/../lib"
    substitutions:
      "%clangxx": "${compiler} -Werror"
  - if: enable_new_offload_model
    features: [new-offload-model]
    substitutions:
      "%clangxx": "%clangxx --offload-new-driver"
  - if: cxx_flags
    substitutions:
      "%clangxx": "%clangxx ${cxx_flags}"

  - if: "!test-mode=run-only"
    features: [build-mode]

  # Without devices, the variants are the targets to build for.
  - if: test-mode=build-only
    select_variants: ${sycl_build_targets}
    variants:
      spir:
        build_features: &spir_features [target-spir, spir-family]
        suite_features: [any-target-is-spir]
        substitutions: &spir {"%{sycl_triple}": spir64}
      nvidia:
        build_features: [target-nvidia]
        suite_features: [any-target-is-nvidia]
        substitutions: &nvidia {"%{sycl_triple}": nvptx64-nvidia-cuda}
      amd:
        build_features: [target-amd]
        suite_features: [any-target-is-amd]
        substitutions: &amd
          "%{sycl_triple}": amdgcn-amd-amdhsa
          "%{target_extra_opts}": " -Xsycl-target-backend=amdgcn-amd-amdhsa --offload-arch=${amd_arch}"
      native_cpu:
        build_features: [target-native_cpu]
        suite_features: [any-target-is-native_cpu]
        substitutions: &native_cpu {"%{sycl_triple}": native_cpu}
    # Any other feature may hold on the machine that runs the tests.
    known_features:
      - "{{(any-)?target-.*}} || spir-family || {{(system-)?(linux|windows)}}"
      - "build-mode || run-mode || new-offload-model || false"

  - if: test-mode=run-only
    timeout: 300
  - if: compiler && !sycl-ls && !test-mode=build-only
    error: sycl-ls is neither beside ${compiler} nor on PATH

  - if: sycl_optional && sycl-ls && !test-mode=build-only
    probes:
      - command: ["${sycl-ls}"]
        scan: [{match: '^\[', feature: any-device}]
    when:
      - if: "!any-device"
        unsupported: true

  - if: compiler && !test-mode=build-only
    features: [run-mode]
    select_variants: ${sycl_devices}
    find_variants:
      command: ["${sycl-ls}"]
      match: '^\[([a-z_]+:[a-z]+)'
    # Level Zero and OpenCL drive the same Intel GPU, so they share its slots.
    variants:
      level_zero:gpu:
        features: [level_zero, gpu]
        build_features: *spir_features
        suite_features: &level_zero [any-device-is-level_zero, any-device-is-gpu, any-target-is-spir]
        substitutions: *spir
        env: {ONEAPI_DEVICE_SELECTOR: "level_zero:gpu"}
        slot_group: intel-gpu
        slots: ${gpu_slots}
      level_zero_v1:gpu:
        features: [level_zero, gpu]
        build_features: *spir_features
        suite_features: *level_zero
        substitutions: &spir_adapter {"%{sycl_triple}": spir64, "%{run}": "env %{run}"}
        env: {UR_LOADER_USE_LEVEL_ZERO_V2: "0", ONEAPI_DEVICE_SELECTOR: "level_zero:gpu"}
        slot_group: intel-gpu
      level_zero_v2:gpu:
        features: [level_zero, gpu, level_zero_v2_adapter]
        build_features: *spir_features
        suite_features: *level_zero
        substitutions: *spir_adapter
        env: {UR_LOADER_USE_LEVEL_ZERO_V2: "1", ONEAPI_DEVICE_SELECTOR: "level_zero:gpu"}
        slot_group: intel-gpu
      opencl:gpu:
        features: [opencl, gpu]
        build_features: *spir_features
        suite_features: [any-device-is-opencl, any-device-is-gpu, any-target-is-spir]
        substitutions: *spir
        env: {ONEAPI_DEVICE_SELECTOR: "opencl:gpu"}
        slot_group: intel-gpu
      opencl:cpu:
        features: [opencl, cpu]
        build_features: *spir_features
        suite_features: [any-device-is-opencl, any-device-is-cpu, any-target-is-spir]
        substitutions: *spir
        env: {ONEAPI_DEVICE_SELECTOR: "opencl:cpu"}
      cuda:gpu:
        features: [cuda, gpu]
        build_features: [target-nvidia]
        suite_features: [any-device-is-cuda, any-device-is-gpu, any-target-is-nvidia]
        substitutions: *nvidia
        env: {SYCL_UR_CUDA_ENABLE_IMAGE_SUPPORT: "1", ONEAPI_DEVICE_SELECTOR: "cuda:gpu"}
        slots: ${gpu_slots}
      hip:gpu:
        features: [hip, gpu]
        build_features: [target-amd]
        suite_features: [any-device-is-hip, any-device-is-gpu, any-target-is-amd]
        substitutions: *amd
        env: {ONEAPI_DEVICE_SELECTOR: "hip:gpu"}
        slots: ${gpu_slots}
      native_cpu:cpu:
        features: [native_cpu, cpu]
        build_features: [target-native_cpu]
        suite_features: [any-device-is-native_cpu, any-device-is-cpu, any-target-is-native_cpu]
        substitutions: *native_cpu
        env: {ONEAPI_DEVICE_SELECTOR: "native_cpu:cpu"}
    # A selector can match several devices, and a test may land on any of them.
    variant_probes:
      - command: ["${sycl-ls}", --verbose]
        scan:
          - {match: '^ *Aspects *:(.*)', take: common-words, feature: "aspect-{}", required: true}
          - {match: '^ *info::device::sub_group_sizes:(.*)', take: common-words, feature: "sg-{}"}
          - {match: '^ *Architecture: *([a-z0-9_]+)', take: common-words, feature: "arch-{}"}
          - {match: '^ *Name *:(.*)', take: slug, feature: "gpu-{}"}
          - {match: '^ *Name *:.*Level-Zero V2', feature: level_zero_v2_adapter}
    variant_features:
      gpu-intel-dg2: arch-intel_gpu_{{(acm|dg2)_g1[012]}}
      gpu-intel-gen11: arch-intel_gpu_{{icl|icllp}}
      gpu-intel-gen12: arch-intel_gpu_{{tgl|tgllp|rkl|adl_[snp]|rpl_s}}
