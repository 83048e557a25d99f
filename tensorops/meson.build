python_files = run_command(list_files, meson.current_source_dir(), '**/*.py', check: true)
py.install_sources(python_files.stdout().split(), 'py.typed', subdir: 'tensorops', preserve_path: true)
custom_target(
  input: '__init__.pyi.in', output: '__init__.pyi', command: render, depend_files: render_inputs,
  install: true, install_dir: py.get_install_dir() / 'tensorops', install_tag: 'python-runtime',
)

subdir('_core')
