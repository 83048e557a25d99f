derived = custom_target(
  input: 'derived.pxd.in', output: 'derived.pxd', command: render, depend_files: render_inputs,
)
