"""Expression graphs: lowering ops to nodes, and cutting nodes into passes and programs."""
