# Each of these folders is a subpackage, and imports only from those before it. Each .pyx in them is
# an extension module, and needs a name that no other has.
folders = [
  'base', 'kernels', 'threads', 'run', 'plan', 'graph', 'lazy', 'quick', 'api', 'fusing', 'batch',
  'machine',
]
kernel_templates = ['loops', 'support', 'chains']

cc = meson.get_compiler('c')
checks = get_option('boundscheck') ? 'True' : 'False'
translator = files(pyx / 'codegen/translate.py')
translate = [
  '@OUTDIR@', '@DEPFILE@', '@INPUT@', '--', '-3',
  '-I', pyx, '-I', pyx / 'base', '-I', meson.project_build_root() / 'pyx',
  '-X', f'boundscheck=@checks@,wraparound=False,initializedcheck=False,cdivision=True,cpow=True',
  '-X', 'auto_pickle=False,freethreading_compatible=True,emit_code_comments=False',
]

c_args = ['-fwrapv', '-fno-strict-aliasing']
c_args += ['-Wno-tautological-compare']  # a formula's test for NaN is compiled for integers too
# These let loops vectorise, and forbid anything that would change a result.
c_args += ['-fno-math-errno', '-fno-trapping-math', '-ffp-contract=off']
c_args += ['-DTRACEBACKS=@0@'.format(get_option('tracebacks').to_int())]
# The rest of these only save the compiler time.
c_args += ['-DCYTHON_COMPRESS_STRINGS=0', '-Wno-unused-function']
gcc = cc.get_id() == 'gcc'
if gcc
  c_args += ['-DCYTHON_SMALL_CODE=__attribute__((cold, optimize("O0")))']  # what runs at import
  c_args += ['-pipe', '-ftrack-macro-expansion=0', '--param=ggc-min-heapsize=500000']
else
  c_args += ['-DCYTHON_SMALL_CODE=__attribute__((cold))']
  c_args += cc.get_supported_arguments('-Wno-bitwise-instead-of-logical')  # `|` makes no branch
endif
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

modules = {}
sources = {}
foreach folder : folders
  # A list of inputs for each run of Cython. A template's is large, so it has a run to itself.
  runs = {}
  names = []
  foreach file : run_command(list_files, pyx / folder, '*.p[xy][dx]*', check: true).stdout().split()
    name = file.split('.')[0]
    if file.endswith('.pyx')
      runs += {folder: runs.get(folder, {}) + {name: pyx / folder / file}}
    elif file.endswith('.pyx.in')
      runs += {name: {name: custom_target(
        input: pyx / folder / file, output: name + '.pyx', command: render,
        depend_files: render_inputs,
      )}}
    endif
  endforeach
  foreach run, members : runs
    inputs = []
    outputs = []
    foreach name, source : members
      inputs += source
      outputs += name + '.c'
    endforeach
    translated = custom_target(
      input: inputs, output: outputs, depfile: run + '.d',
      command: [py, translator, folder, translate],
      depends: folder == 'kernels' ? derived : [],
    )
    foreach i : range(outputs.length())
      name = fs.stem(outputs[i])
      sources += {name: translated[i]}
      names += name in kernel_templates ? [] : [name]
    endforeach
  endforeach
  modules += {folder: names}
  foreach file : run_command(list_files, pyx / folder, '*.py', check: true).stdout().split()
    py.install_sources(pyx / folder / file, subdir: 'tensorops/_core' / folder)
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
built_isas = isas.keys()
if get_option('isas') == 'runnable'
  built_isas = ['baseline']
  foreach isa, feature : {'avx2': 'avx2', 'avx512': 'avx512vl'}
    probe = f'int main(void) { return !__builtin_cpu_supports("@feature@"); }'
    built_isas += isa in isas and cc.run(probe).returncode() == 0 ? [isa] : []
  endforeach
endif

# A short vector loop otherwise spends half its cycles on counting; Clang unrolls by itself. A
# chain's accumulator stays in registers only if its loops are unrolled whole and left in order.
if gcc
  # What a kernel needs inlined says so. The other passes cost a quarter of the time, and buy none.
  # Never add -fno-expensive-optimizations: it drops vzeroupper, and slows all SSE code afterwards.
  lean = ['-fno-inline-functions', '-fno-ipa-cp-clone', '-fno-partial-inlining']
  lean += ['-fno-split-paths', '-fno-predictive-commoning', '-fno-ipa-icf']
  lean += ['-fno-tree-vrp', '-fno-tree-tail-merge', '-fno-crossjumping']
  # Only the tuned kernels gain from these: erf is a quarter slower without gcse.
  plain = lean + ['-fno-gcse', '-fno-rerun-cse-after-loop', '-fira-region=one']
  plain += ['-fno-schedule-insns2', '-fno-thread-jumps', '-fno-tree-partial-pre']
  lean += ['-falign-loops=64']
  loops = lean + ['-funroll-loops', '--param=max-unroll-times=4', '-fno-rename-registers']
  loops += ['--param=max-completely-peel-times=8']  # the vectors of a run of comparisons
  chain = ['--param=max-completely-peeled-insns=1000', '-fno-unswitch-loops', '-fno-tree-pre']
  chain += ['-fno-thread-jumps', '-fno-schedule-insns']
  chain += ['-Wno-maybe-uninitialized']  # GCC cannot know that a chain's first step is a load
  spare = plain + ['-O2', '-ftree-vectorize', '--param=vect-epilogues-nomask=0']
  plain += ['-fno-tree-vectorize', '-fno-tree-pre', '-fno-code-hoisting']
else
  lean = []
  plain = []
  loops = []
  chain = ['-mllvm', '-unroll-threshold=10000']
  spare = ['-O2']
endif
inline_all = ['-DCYTHON_INLINE=inline __attribute__((always_inline))']

foreach isa : built_isas
  # Beside better instruction sets, baseline is for old CPUs, and is not worth the time to tune.
  is_spare = isa == 'baseline' and isas.keys().length() > 1
  foreach name, tuning : {'loops': loops, 'support': lean, 'chains': chain}
    tuning = is_spare ? spare : tuning
    py.extension_module(
      f'@name@_@isa@', sources[name],
      c_args: c_args + tuning + isas[isa] + inline_all + [f'-DPyInit_@name@=PyInit_@name@_@isa@'],
      dependencies: libm, subdir: 'tensorops/_core/kernels', install: true,
    )
  endforeach
endforeach

# Small steps are nothing but overhead, and so is the way from one block to the next.
hot = ['blocks', 'small_ops', 'array_types', 'buffers', 'grids', 'dispatch', 'values', 'operators']
hot += ['indexing', 'elements']
# These have kernels that gain too little from an instruction set to be built for each.
looping = ['pairwise', 'scans', 'quantiles', 'compaction', 'lanes', 'rounds', 'twister']
# These seldom run.
cold = ['cpu', 'isa', 'watcher', 'dlpack', 'numpy_equivalents', 'playback', 'shortcuts']
# Every pass goes through these. The rest are mostly calls into Python, which -O2 barely speeds up.
warm_folders = ['threads', 'run', 'plan', 'graph']
warm = ['dtypes', 'errstate', 'trace', 'deferral', 'handle', 'tracer', 'helpers', 'members', 'calls']
warm += ['iteration', 'frames', 'entry', 'routines', 'template', 'items', 'shared_calls']
levels = {
  'hot': ['-O3'] + cc.get_supported_arguments('-finline-limit=2000', '-fno-plt'),
  'looping': lean + inline_all,
  # A vector load of a register that was just stored in parts would stall.
  'machine': ['-O2', '-fno-tree-vectorize'] + inline_all + cc.get_supported_arguments('-fno-plt'),
  'warm': ['-O2'] + plain + cc.get_supported_arguments('-fno-plt'),
  'usual': ['-O1'] + cc.get_supported_arguments('-fno-plt'),
  'cold': [gcc ? '-Og' : '-O1'],
}
is_release = get_option('optimization') == '3'

threading = {'dependencies': [numpy, libm, openmp, dependency('threads')]}
linking = {'system': threading, 'team': threading}
if windows and openmp.found()
  linking += {'system': threading + {'vs_module_defs': pyx / 'base/system.def'}}
endif

foreach folder, names : modules
  foreach name : names
    level = folder in warm_folders ? 'warm' : folder
    level = level in levels ? level : 'usual'
    foreach other, members : {'hot': hot, 'warm': warm, 'looping': looping, 'cold': cold}
      level = name in members ? other : level
    endforeach
    module = py.extension_module(
      name, sources[name],
      c_args: c_args + ['-I' + pyx / folder] + (is_release ? levels[level] : []),
      kwargs: {'dependencies': [numpy, libm]} + linking.get(name, {}),
      subdir: 'tensorops/_core' / folder, install: true,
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

py.extension_module(
  'cython_shared', custom_target(output: 'cython_shared.c', command: [py, translator, '@OUTPUT@']),
  c_args: c_args + levels['warm'], subdir: 'tensorops/_core', install: true,
)

py.install_sources('__init__.pyi', subdir: 'tensorops/_core')
subdir('api')
configure_file(
  input: 'version.py.in', output: 'version.py', configuration: {'version': meson.project_version()},
  install_dir: py.get_install_dir() / 'tensorops/_core',
)
