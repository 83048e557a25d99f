py.install_sources(
  '__init__.py', '__main__.py', '_arguments.py', '_astype.py', '_borrowed.py', '_builder.py', '_composed.py',
  '_creation.py', '_dask.py', '_fuse.py', '_info.py', '_labels.py', '_printing.py', '_rules.py',
  '_stored.py', '_table.py', '_tensor.py', '_types.py', 'batch.py', 'graph.py', 'py.typed',
  subdir: 'tensorops',
)
custom_target(
  input: '__init__.pyi.in', output: '__init__.pyi', command: render, depend_files: render_inputs,
  install: true, install_dir: py.get_install_dir() / 'tensorops', install_tag: 'python-runtime',
)

subdir('_core')
