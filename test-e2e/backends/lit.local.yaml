# Each test here is built once, and run on both backends of Inputs/backend.h.
phase: ${test-mode}
substitutions:
  "%{build}": "%{build} -pthread -I%S/Inputs"
variants:
  serial:
    features: [serial]
    env: {BACKEND: serial}
  threads:
    features: [threads]
    env: {BACKEND: threads}
    slots: 1
