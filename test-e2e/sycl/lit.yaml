extends: sycl
params:
  sycl_optional: {default: true}
