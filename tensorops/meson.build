py.install_sources(
  '__init__.py', '__main__.py', '_assign.py', '_builder.py', '_call.py', '_creation.py', '_dask.py',
  '_fallback.py', '_fuse.py', '_info.py', '_printing.py', '_protocols.py', '_recorder.py', '_table.py',
  '_tensor.py', '_tree.py', '_types.py', 'batch.py', 'graph.py',
  'py.typed',
  subdir: 'tensorops',
)
custom_target(
  input: '__init__.pyi.in', output: '__init__.pyi', command: render, depend_files: render_inputs,
  install: true, install_dir: py.get_install_dir() / 'tensorops', install_tag: 'python-runtime',
)

subdir('_core')
