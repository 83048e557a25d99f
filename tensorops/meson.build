py.install_sources(
  '__init__.py', '__main__.py', '_assign.py', '_builder.py', '_call.py', '_creation.py', '_dask.py',
  '_fallback.py', '_fuse.py', '_info.py', '_printing.py', '_protocols.py', '_recorder.py', '_table.py',
  '_tensor.py', '_tree.py', '_types.py', 'batch.py', 'graph.py',
  subdir: 'tensorops',
)

subdir('_core')
