project(
  'tensorops', 'c',
  version: '0.3.0',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'c_std=gnu11'],
)

fs = import('fs')
py = import('python').find_installation(pure: false)
pyx = meson.project_source_root() / 'pyx'

openmp = dependency('openmp', required: get_option('openmp'))
if not openmp.found()
  warning('Building without OpenMP: tensorops will run on one thread.')
endif

# Fills in a Tempita template from the op table.
render = [py, files('pyx/codegen/render.py'), '@INPUT@', '@OUTPUT@']
render_inputs = files(
  'pyx/codegen/formulas.py', 'pyx/codegen/wrappers.py', 'pyx/scalar/coefficients.json',
  'tensorops/__init__.py', 'tensorops/_table.py',
)

# Prints the files in a folder that match a pattern. After adding one, `touch meson.build`.
list_files = [py, '-c', '''import pathlib, sys
root = pathlib.Path(sys.argv[1])
print(*sorted(path.relative_to(root).as_posix() for path in root.glob(sys.argv[2])))''']

subdir('pyx/scalar')
subdir('tensorops')
