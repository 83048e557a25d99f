"""What ops, Tensors and lazy arrays are called through: operands, indexing, NumPy's protocols."""
