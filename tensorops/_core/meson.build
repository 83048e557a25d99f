# The extension modules, by their folder in pyx/. A folder imports only from those before it.
modules = {
  'base': ['cpu', 'system', 'dtypes'],
  'kernels': ['isa'],
  'threads': ['limits', 'pacing', 'team'],
  'run': ['blocks', 'execute'],
  'plan': ['memory', 'overlap', 'tiling', 'program', 'access', 'chaining', 'schedule', 'job'],
  'graph': [
    'literals', 'node', 'ordering', 'ops', 'casting', 'rules', 'elementwise', 'reductions',
    'statistics', 'compiler', 'storing', 'rolls', 'updates', 'passes', 'views', 'selections',
    'evaluate', 'checks',
  ],
  'lazy': [
    'trees', 'recording', 'journal', 'trace', 'handle', 'tensors', 'handover', 'twins', 'noting', 'perform',
    'deriving', 'playback', 'template',
  ],
  'api': [
    'dlpack', 'operand', 'shortcuts', 'direct', 'arranging', 'folding', 'quick', 'dispatch',
    'assignment', 'indexing', 'protocols', 'arraylike', 'functions', 'containers', 'invocation',
    'backlog', 'reach', 'reuse', 'batches',
  ],
}

cc = meson.get_compiler('c')
checks = get_option('boundscheck') ? 'True' : 'False'
# Cython spends a quarter of its time in the collector, and frees next to nothing.
cython = 'import gc, runpy; gc.disable(); runpy.run_module("cython", run_name="__main__")'
cythonize = [
  py, '-c', cython, '-3', '--depfile', '@INPUT@', '-o', '@OUTPUT@',
  '-I', pyx, '-I', meson.project_build_root(), '-I', meson.project_build_root() / 'pyx',
  '-X', f'boundscheck=@checks@,wraparound=False,initializedcheck=False,cdivision=True,cpow=True',
  '-X', 'auto_pickle=False,freethreading_compatible=True',
]

c_args = ['-fwrapv', '-fno-strict-aliasing']
c_args += ['-Wno-tautological-compare']  # a formula's test for NaN is compiled for integers too
# These let loops vectorise, and forbid anything that would change a result.
c_args += ['-fno-math-errno', '-fno-trapping-math', '-ffp-contract=off']
numpy_headers = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true)
numpy = declare_dependency(compile_args: [
  '-isystem', meson.get_external_property('numpy-include-dir', numpy_headers.stdout().strip()),
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION', '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
])
libm = cc.find_library('m', required: false)

windows = host_machine.system() == 'windows'
if windows
  # MinGW's GCC does not align the stack for AVX.
  c_args += ['-DMS_WIN64=', '-Wa,-muse-unaligned-vector-move', '-include', pyx / 'base/mingw.h']
  libm = declare_dependency(link_args: '-static', link_with: custom_target(
    input: pyx / 'base/ucrt.def', output: 'libucrt_math.a',
    command: [find_program('dlltool'), '--input-def', '@INPUT@', '--output-lib', '@OUTPUT@'],
  ))
endif

sources = {}
foreach folder, names : modules + {'kernels': modules['kernels'] + ['loops', 'support', 'chains']}
  foreach name : names
    # Cython looks for the declarations of tensorops._core.x in tensorops/_core/x.pxd.
    if fs.exists(pyx / folder / name + '.pxd')
      configure_file(input: pyx / folder / name + '.pxd', output: '@PLAINNAME@', copy: true)
    endif
    source = pyx / folder / name + '.pyx'
    if not fs.exists(source)
      source = custom_target(
        input: source + '.in', output: name + '.pyx', command: render, depend_files: render_inputs,
      )
    endif
    sources += {name: custom_target(
      input: source, output: name + '.c', depfile: name + '.c.dep',
      command: cythonize + ['--module-name', 'tensorops._core.' + name],
      depends: folder == 'kernels' ? derived : [],
    )}
  endforeach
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

# A short vector loop otherwise spends half its cycles on counting; Clang unrolls by itself. A
# chain's accumulator stays in registers only if its loops are unrolled whole and left in order.
if cc.get_id() == 'gcc'
  unroll = ['-funroll-loops', '--param=max-unroll-times=4']
  chain = ['--param=max-completely-peeled-insns=1000', '-fno-unswitch-loops', '-fno-tree-pre']
  chain += ['-fno-thread-jumps', '-fno-schedule-insns']
  chain += ['-Wno-maybe-uninitialized']  # GCC cannot know that a chain's first step is a load
else
  unroll = []
  chain = ['-mllvm', '-unroll-threshold=10000']
endif

foreach isa, flags : isas
  # Beside better instruction sets, baseline is for old CPUs, and is not worth the time to tune.
  is_spare = isa == 'baseline' and isas.keys().length() > 1
  foreach name, tuning : {'loops': unroll, 'support': [], 'chains': chain}
    tuning = is_spare ? ['-O2', '-ftree-vectorize'] : tuning
    py.extension_module(
      f'@name@_@isa@', sources[name],
      c_args: c_args + tuning + flags + [
        f'-DPyInit_@name@=PyInit_@name@_@isa@',
        '-DCYTHON_INLINE=inline __attribute__((always_inline))',
      ],
      dependencies: libm, subdir: 'tensorops/_core', install: true,
    )
  endforeach
endforeach

# Small steps are nothing but overhead.
hot = ['quick', 'indexing', 'tensors', 'direct', 'arranging', 'dispatch', 'handover', 'protocols']
hot_args = ['-O3'] + cc.get_supported_arguments('-finline-limit=2000', '-fno-plt')
# These only pass arguments on, or seldom run.
cold = ['functions', 'cpu', 'isa', 'journal', 'dlpack', 'twins', 'reach', 'playback', 'shortcuts']

threading = {'dependencies': [numpy, libm, openmp, dependency('threads')]}
linking = {'system': threading, 'team': threading}
if windows and openmp.found()
  linking += {'system': threading + {'vs_module_defs': pyx / 'base/system.def'}}
endif

foreach folder, names : modules
  foreach name : names
    module = py.extension_module(
      name, sources[name],
      c_args: c_args + ['-I' + pyx / folder] + (name in hot ? hot_args : [])
        + (name in cold ? ['-O1'] : []),
      override_options: get_option('optimization') == '3' ? ['optimization=2'] : [],
      kwargs: {'dependencies': [numpy, libm]} + linking.get(name, {}),
      subdir: 'tensorops/_core', install: true,
    )
    # A second static copy of OpenMP would have a pool that system cannot end.
    if windows and name == 'system'
      linking += {'team': {
        'dependencies': [numpy, libm, openmp.partial_dependency(compile_args: true)],
        'link_args': module.full_path(), 'link_depends': module,
      }}
    endif
  endforeach
endforeach

py.install_sources('__init__.py', '__init__.pyi', pyx / 'base/cgroup.py', subdir: 'tensorops/_core')
custom_target(
  input: pyx / 'api/functions.pyi.in', output: 'functions.pyi', command: render,
  depend_files: render_inputs,
  install: true, install_dir: py.get_install_dir() / 'tensorops/_core', install_tag: 'python-runtime',
)
configure_file(
  input: 'version.py.in', output: 'version.py', configuration: {'version': meson.project_version()},
  install_dir: py.get_install_dir() / 'tensorops/_core',
)
