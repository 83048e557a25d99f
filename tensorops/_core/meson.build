# The extension modules, whose sources are in pyx/. Each imports only those before it.
modules = [
  'cpu', 'dtypes', 'isa', 'memory', 'overlap', 'node', 'casting', 'program', 'threads', 'pacing',
  'team', 'tiling', 'plan', 'job', 'blocks', 'execute', 'evaluate', 'ops', 'reductions', 'lowering',
  'trace', 'handle', 'operand', 'calls', 'recording', 'quick', 'dispatch', 'functions', 'replay',
  'backlog',
]

# Cython looks for the declarations of tensorops._core.x in tensorops/_core/x.pxd.
foreach name : modules + ['streaming', 'boxes']
  if fs.exists(pyx / name + '.pxd')
    configure_file(input: pyx / name + '.pxd', output: '@PLAINNAME@', copy: true)
  endif
endforeach

checks = get_option('boundscheck') ? 'True' : 'False'
cythonize = [
  py, '-m', 'cython', '-3', '--depfile', '--fast-fail', '@INPUT@', '-o', '@OUTPUT@',
  '-I', pyx, '-I', meson.project_build_root(), '-I', meson.project_build_root() / 'pyx',
  '-X', f'boundscheck=@checks@,wraparound=False,initializedcheck=False,cdivision=True,cpow=True',
  '-X', 'auto_pickle=False',
]

c_args = ['-fwrapv', '-fno-strict-aliasing']
# These let loops vectorise, and forbid anything that would change a result.
c_args += ['-fno-math-errno', '-fno-trapping-math', '-ffp-contract=off']
numpy = declare_dependency(compile_args: [
  '-isystem', run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip(),
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION', '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
])
libm = meson.get_compiler('c').find_library('m', required: false)

sources = {}
foreach name : ['kernel/kernels'] + modules
  stem = fs.name(name)
  source = pyx / name + '.pyx'
  if not fs.exists(source)
    source = custom_target(
      input: source + '.in', output: stem + '.pyx', command: render, depend_files: render_inputs,
    )
  endif
  sources += {stem: custom_target(
    input: source, output: stem + '.c', depfile: stem + '.c.dep',
    command: cythonize + ['--module-name', 'tensorops._core.' + stem],
    depends: stem == 'kernels' ? derived : [],
  )}
endforeach

isas = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mtune=haswell']
  isas += {
    'avx2': avx2,
    'avx512': avx2 + [
      '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512',
    ],
  }
endif

# A short vector loop otherwise spends half its cycles on counting. Clang unrolls by itself.
unroll = meson.get_compiler('c').get_id() == 'gcc' ? ['-funroll-loops', '--param=max-unroll-times=4'] : []

foreach isa, flags : isas
  py.extension_module(
    'kernels_' + isa, sources['kernels'],
    c_args: c_args + unroll + flags + [
      '-DPyInit_kernels=PyInit_kernels_' + isa,
      '-DCYTHON_INLINE=inline __attribute__((always_inline))',
    ],
    dependencies: libm, subdir: 'tensorops/_core', install: true,
  )
endforeach

foreach name : modules
  py.extension_module(
    name, sources[name],
    c_args: c_args, override_options: get_option('optimization') == '3' ? ['optimization=2'] : [],
    dependencies: [numpy, libm] + (name in ['threads', 'team'] ? [openmp] : []),
    subdir: 'tensorops/_core', install: true,
  )
endforeach

py.install_sources('__init__.py', '__init__.pyi', 'cgroup.py', subdir: 'tensorops/_core')
custom_target(
  input: pyx / 'functions.pyi.in', output: 'functions.pyi', command: render,
  depend_files: render_inputs,
  install: true, install_dir: py.get_install_dir() / 'tensorops/_core', install_tag: 'python-runtime',
)
configure_file(
  input: 'version.py.in', output: 'version.py', configuration: {'version': meson.project_version()},
  install_dir: py.get_install_dir() / 'tensorops/_core',
)
