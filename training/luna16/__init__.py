"""LUNA16's ten-fold protocol: `fold` trains and searches one fold, and `join` scores them together."""
